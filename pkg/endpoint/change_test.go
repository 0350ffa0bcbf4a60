package endpoint

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/admin"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/api"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

const (
	office, half, home = "192.0.2.0/24", "192.0.2.0/25", "198.51.100.0/24"

	adminKey, routerKey = "admin/rh-api", "ingress/default"
)

type edit func(*router.Goal)

func internal(g *router.Goal) { g.Scope = v1alpha1.Internal }
func nginx(g *router.Goal)    { g.Controller = v1alpha1.NGINX }
func asFound(g *router.Goal)  { g.Intent, g.Keeps = router.AsFound, router.Fields{} }

func listing(ranges ...string) edit { return func(g *router.Goal) { g.Ranges = ranges } }
func others(ranges ...string) edit  { return func(g *router.Goal) { g.OthersRanges = ranges } }

func tier(name string) edit {
	return func(g *router.Goal) {
		g.Selector, g.Keeps.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"tier": name}}, false
	}
}

// routerGoal is a public router that leaves its selector to others, unless the edits say otherwise.
func routerGoal(edits ...edit) publish.Goal {
	goal := router.Goal{Intent: router.Published, Controller: v1alpha1.OpenShift, Scope: v1alpha1.External, Keeps: router.Fields{Selector: true}}
	for _, apply := range edits {
		apply(&goal)
	}
	return publish.NewGoal(goal)
}

func adminGoal(ranges ...string) publish.Goal { return publish.NewGoal(admin.Goal{Ranges: ranges}) }

var (
	privateAPI, publicAPI = api.Claim(v1alpha1.Internal).Goal, api.Claim(v1alpha1.External).Goal
	noRouter, noAdmin     = publish.NewGoal(router.Goal{Intent: router.Removed}), publish.NewGoal(admin.Goal{Absent: true})
)

func TestAssess(t *testing.T) {
	for name, tc := range map[string]struct {
		key             publish.Key
		old, new, found publish.Goal
		paused          bool
		// widens is part of the reason, or "?" if only an observation can tell.
		widens  string
		narrows bool
	}{
		"the API opens":               {key: api.Family, old: privateAPI, new: publicAPI, widens: "become public"},
		"the API closes unobserved":   {key: api.Family, new: privateAPI, narrows: true},
		"an unclaimed API, unread":    {key: api.Family, new: publicAPI, widens: "?"},
		"an unclaimed API is public":  {key: api.Family, new: publicAPI, found: publicAPI},
		"the spec outranks the world": {key: api.Family, old: privateAPI, new: publicAPI, found: publicAPI, paused: true, widens: "become public"},

		"a list narrows":          {key: adminKey, old: adminGoal(office), new: adminGoal(half), narrows: true},
		"a list is split":         {key: adminKey, old: adminGoal(half, "192.0.2.128/25"), new: adminGoal(office)},
		"a range removed by hand": {key: adminKey, old: adminGoal(office, home), new: adminGoal(home), found: adminGoal(office), paused: true, widens: home, narrows: true},
		"an endpoint goes":        {key: adminKey, old: adminGoal(office), new: noAdmin, narrows: true},
		"a lost balancer returns": {
			key: adminKey, old: adminGoal(office), new: adminGoal(half), paused: true, widens: half, narrows: false,
			found: publish.NewGoal(admin.Goal{Ranges: []string{office}, Down: true}),
		},

		"a new public router":        {key: routerKey, new: routerGoal(listing(office)), found: noRouter, widens: "new public router"},
		"a new private router":       {key: routerKey, new: routerGoal(internal), found: noRouter},
		"an unlisted router closes":  {key: routerKey, new: routerGoal(internal), narrows: true},
		"closing drops the list":     {key: routerKey, old: routerGoal(listing(office)), new: routerGoal(internal), found: routerGoal(asFound), widens: "0.0.0.0/0", narrows: true},
		"closing drops the selector": {key: routerKey, old: routerGoal(tier("a")), new: routerGoal(internal), widens: "selector", narrows: true},
		"another controller":         {key: routerKey, old: routerGoal(), new: routerGoal(nginx), found: routerGoal(asFound), widens: "controller", narrows: true},
		"a first list, unread":       {key: routerKey, old: routerGoal(), new: routerGoal(listing(office)), widens: "?", narrows: true},
		"someone's list is kept":     {key: routerKey, new: routerGoal(), found: routerGoal(asFound, others(half))},
		"someone's list is widened":  {key: routerKey, old: routerGoal(), new: routerGoal(listing(office)), found: routerGoal(asFound, others(half)), widens: office},
		"someone's list comes back":  {key: routerKey, old: routerGoal(listing(office)), new: routerGoal(), found: routerGoal(asFound, others(half)), narrows: true},
		"someone's selector":         {key: routerKey, old: routerGoal(), new: routerGoal(tier("b")), found: routerGoal(asFound, tier("a")), widens: "selector", narrows: true},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			got := Change{Key: tc.key, Old: Spec{Goal: tc.old}, New: Spec{Goal: tc.new}, Paused: tc.paused}.Assess(tc.found)
			g.Expect(got.Narrows).To(Equal(tc.narrows), "narrows")
			g.Expect(len(got.MayWiden) > 0 && len(got.Widens) == 0).To(Equal(tc.widens == "?"), "needs an observation")
			if tc.widens == "" || tc.widens == "?" {
				g.Expect(got.Widens).To(BeEmpty())
			} else {
				g.Expect(strings.Join(got.Widens, "; ")).To(ContainSubstring(tc.widens))
			}
		})
	}
}

func TestAGrantForARangeThatIsListedTodayWidens(t *testing.T) {
	listed := exposure.Exposure{Ranges: []string{office}}
	granted := exposure.Exposure{Ranges: []string{office}, Grants: []exposure.Grant{{Range: half, Until: time.Now().Add(time.Hour)}}}
	change := Change{Key: adminKey, Old: Spec{adminGoal(office), &listed}, New: Spec{adminGoal(office, half), &granted}}
	NewWithT(t).Expect(change.Assess("").Widens).To(ConsistOf("it would let in " + half + " for longer"))
}

func TestALimitOnlyTakesAway(t *testing.T) {
	only := func(ranges ...string) publish.Goal {
		return publish.NewGoal(admin.Goal{Ranges: ranges, RangesOnly: true})
	}
	held, expired := Limit{Held: true}, Limit{Expired: []string{home}}
	for name, tc := range map[string]struct {
		limit             Limit
		key               publish.Key
		goal, found, want publish.Goal
	}{
		"a pause alone":         {Limit{}, api.Family, privateAPI, publicAPI, ""},
		"a hold closes the API": {held, api.Family, privateAPI, publicAPI, privateAPI},
		"and never opens it":    {held, api.Family, publicAPI, privateAPI, ""},
		"what both lists admit": {held, adminKey, adminGoal(office), adminGoal(half, home), only(half)},
		"lists that are apart":  {held, adminKey, adminGoal(office), adminGoal(home), only(exposure.Nobody)},
		"a deleted Service":     {held, adminKey, adminGoal(office), noAdmin, ""},
		"a router stays closed": {held, routerKey, routerGoal(listing(office)), routerGoal(asFound, internal), routerGoal(internal, listing(office))},
		"an expiry":             {expired, adminKey, adminGoal(office), adminGoal(half, home), only(half)},
		"the last range":        {expired, adminKey, adminGoal(office), adminGoal(home), only(exposure.Nobody)},
		"one that is gone":      {expired, adminKey, adminGoal(office), adminGoal(half), ""},
	} {
		NewWithT(t).Expect(tc.limit.Apply(publish.Idle, tc.key, tc.goal, tc.found)).To(Equal(tc.want), name)
	}
}
