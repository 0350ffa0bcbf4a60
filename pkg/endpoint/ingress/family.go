package ingress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// Endpoints is the family of routers, as package endpoint lists it. The methods are described there.
type Endpoints struct{}

// Name is the first part of the keys.
func (Endpoints) Name() string { return Family }

// Planner returns the family's planner.
func (Endpoints) Planner(c client.Client, facts cluster.Facts, connect cloud.Connector) publish.Family {
	return publish.NewFamily(planner{client: c, facts: facts, connect: connect})
}

// Describe gives a goal in a few words.
func (Endpoints) Describe(goal publish.Goal) string {
	parsed, err := publish.ParseGoal[router.Goal](goal)
	switch {
	case goal == "":
		return "not managed"
	case err != nil:
		return "unreadable"
	case parsed.Intent == router.Removed:
		return "removed"
	case parsed.Intent == router.HandedBack:
		return "handed back"
	}
	words := []string{string(cmp.Or(parsed.Scope, v1alpha1.External))}
	add := func(applies bool, word string) {
		if applies {
			words = append(words, word)
		}
	}
	add(parsed.Controller != "" && parsed.Controller != v1alpha1.OpenShift, string(parsed.Controller))
	add(parsed.Class != "", "class "+parsed.Class)
	add(parsed.Type != "" && !parsed.Keeps.Type, string(parsed.Type))
	add(parsed.Domain != "", "*."+parsed.Domain)
	add(parsed.Certificate != "", "certificate "+parsed.Certificate)
	add(parsed.Selector != nil, "routes "+metav1.FormatLabelSelector(parsed.Selector))
	add(len(parsed.Ranges) == 1, "from "+strings.Join(parsed.Ranges, ""))
	add(len(parsed.Ranges) > 1, fmt.Sprintf("from %d ranges", len(parsed.Ranges)))
	return strings.Join(words, ", ")
}

// Exposure takes the allow-list and the selector from the router as found, where the goal leaves them to others.
func (e Endpoints) Exposure(goal, previous, found publish.Goal) exposure.Exposure {
	wanted, before, live := parse(goal), parse(previous), parse(found)
	switch {
	case wanted.Intent == router.HandedBack && live.Exists():
		return e.Exposure(found, "", found)
	case wanted.Intent == router.Rescoped && live.Exists():
		rescoped := e.Exposure(found, "", found)
		rescoped.Scope = wanted.Scope
		return rescoped
	case !wanted.Exists():
		return exposure.Exposure{}
	case wanted.Controller != live.Controller:
		live = router.Goal{}
	}
	if wanted.Keeps.Selector && !router.Named(&before).Selector {
		wanted.Selector = live.Selector
	}
	return exposure.Exposure{
		Scope: wanted.Scope, Ranges: wanted.Admits(live),
		Routes: &exposure.Routes{Controller: wanted.Controller, Selector: wanted.Selector},
	}
}

// Extremes are a public router without restrictions, a private one that someone has shut to all, and another controller's.
func (Endpoints) Extremes(key publish.Key, goal publish.Goal) []publish.Goal {
	controller := cmp.Or(parse(goal).Controller, v1alpha1.OpenShift)
	open := router.Goal{Intent: router.AsFound, Controller: controller, Scope: v1alpha1.External}
	shut, other := open, open
	shut.Scope, shut.OthersRanges = v1alpha1.Internal, []string{exposure.Nobody}
	// No valid selector has an empty key, so none is within this one.
	shut.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"": ""}}
	// OpenShift gives the default router no other, and its emergency is not to wait for a read.
	if key != defaultKey {
		other.Controller = "another"
	}
	return []publish.Goal{publish.NewGoal(open), publish.NewGoal(shut), publish.NewGoal(other)}
}

// WithExposure sets only the settings that have to differ, so that the others stay with their owners.
func (e Endpoints) WithExposure(goal, found publish.Goal, admitted exposure.Exposure) publish.Goal {
	wanted, now := parse(goal), e.Exposure(goal, "", found)
	wanted.Scope = admitted.Scope
	if len(exposure.Outside(now.Ranges, admitted.Ranges)) > 0 {
		wanted.Ranges = exposure.ToAllowList(admitted.Ranges)
	}
	if !exposure.SelectorWithin(now.Routes.Selector, admitted.Routes.Selector) {
		wanted.Selector, wanted.Keeps.Selector = admitted.Routes.Selector, false
	}
	return publish.NewGoal(wanted)
}

// CanCancelOpening is false: half way through, a router has no balancer.
func (Endpoints) CanCancelOpening() bool { return false }

// Existing is every IngressController with a load balancer, and our NGINX routers and Gateways.
func (Endpoints) Existing(ctx context.Context, c client.Reader, facts cluster.Facts) (found publish.Existing, err error) {
	found = publish.Existing{}
	for _, backend := range backends {
		routers, failure := backend.List(ctx, c, facts)
		err = errors.Join(err, failure)
		for _, r := range routers {
			key := publish.NewKey(Family, r.Name)
			found[key] = publish.Ownership{Foreign: r.Foreign || found[key].Foreign}
		}
	}
	return found, err
}

// LockedDown leaves a removal or a hand-back as it is.
func (Endpoints) LockedDown(goal publish.Goal) publish.Goal {
	wanted := parse(goal)
	switch {
	case goal == "":
		wanted.Intent = router.Rescoped
	case !wanted.Exists() && wanted.Intent != router.Rescoped:
		return goal
	}
	wanted.Scope = v1alpha1.Internal
	return publish.NewGoal(wanted)
}

// Reopening puts back what a change of scope alone has closed.
func (Endpoints) Reopening(publish.Goal) publish.Goal {
	return publish.NewGoal(router.Goal{Intent: router.Rescoped, Scope: v1alpha1.External})
}

// parse takes an empty or unreadable goal for no router.
func parse(goal publish.Goal) router.Goal {
	parsed, _ := publish.ParseGoal[router.Goal](goal)
	return parsed
}
