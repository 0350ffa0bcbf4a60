package ingress

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/balancer"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
	"github.com/cloud-ingress/apiserver/pkg/router/openshift"
)

var (
	defaultKey = publish.NewKey(Family, normalize.DefaultRouter)
	handBack   = publish.NewGoal(router.Goal{Intent: router.HandedBack})
	remove     = publish.NewGoal(router.Goal{Intent: router.Removed})
)

// entry is an item of applicationIngress that is to be managed.
type entry struct {
	name  string
	goal  router.Goal
	typed v1alpha1.ApplicationIngress
	// unusable ranges are left out of the goal.
	unusable []string
}

// Claims turns a valid object's ingresses into goals. It refuses what the cluster cannot do.
func Claims(
	ps *v1alpha1.PublishingStrategy, facts cluster.Facts,
) (claims []publish.Claim, warnings []string, err error) {
	managed := managedEntries(ps, facts)
	for _, e := range managed {
		if err := e.refusal(facts); err != nil {
			return nil, nil, err
		}
		claims = append(claims, publish.Claim{
			Key: publish.NewKey(Family, e.name), Goal: publish.NewGoal(e.goal), Scope: e.goal.Scope,
			Restricted: len(e.goal.Ranges) > 0,
		})
		warnings = append(warnings, e.warnings(facts)...)
	}
	listed := len(ps.Spec.ApplicationIngress)
	if len(managed) < listed {
		warnings = append(warnings, fmt.Sprintf("OpenShift's routers are listed but not managed, "+
			"because the label %s is \"false\"", v1alpha1.LabelLegacyIngressSupport))
	}
	if leavesRouters(ps, facts) || (listed == 0 && canHandBack(facts)) {
		claims = append(claims, publish.Claim{Key: defaultKey, Goal: handBack, Yields: true})
	}
	return claims, warnings, nil
}

// Released returns the goals of the routers that old claimed and updated does not.
// One without an entry is let go untouched. Old is nil on create.
func Released(old, updated *v1alpha1.PublishingStrategy, facts cluster.Facts) (map[publish.Key]publish.Goal, error) {
	released := map[publish.Key]publish.Goal{}
	if old == nil {
		return released, nil // Whether a second router exists is for the planner to see.
	}
	before, after := managedEntries(old, facts), managedEntries(updated, facts)
	for _, e := range after {
		if e.goal.MustExist && !slices.ContainsFunc(before, e.sameRouter) {
			return nil, openshift.RefuseSecondIngress(e.name)
		}
	}
	for _, e := range before {
		switch key := publish.NewKey(Family, e.name); {
		case slices.ContainsFunc(after, e.sameRouter):
		case e.goal.Controller != v1alpha1.OpenShift:
			released[key] = remove
		case key == defaultKey:
			released[key] = handBack
		case !leavesRouters(updated, facts):
			released[key] = remove
		}
	}
	return released, nil
}

func (e entry) sameRouter(other entry) bool { return e.name == other.name }

func canHandBack(facts cluster.Facts) bool {
	return facts.OpenShift && router.Since(facts, router.HandBackSince)
}

func leavesRouters(ps *v1alpha1.PublishingStrategy, facts cluster.Facts) bool {
	return normalize.LeavesRouters(ps.Labels) && canHandBack(facts)
}

func managedEntries(ps *v1alpha1.PublishingStrategy, facts cluster.Facts) []entry {
	var managed []entry
	for _, typed := range ps.Spec.ApplicationIngress {
		e := entry{name: normalize.RouterName(typed), goal: goalOf(typed, facts), typed: typed}
		e.goal.Ranges, e.unusable = balancer.Usable(e.goal.Ranges, facts, e.goal.Type)
		if e.goal.Controller == v1alpha1.OpenShift {
			if leavesRouters(ps, facts) {
				continue
			}
			e.goal.MustExist = normalize.LeavesRouters(ps.Labels) && e.name != normalize.DefaultRouter
		}
		managed = append(managed, e)
	}
	return managed
}

func goalOf(typed v1alpha1.ApplicationIngress, facts cluster.Facts) router.Goal {
	scope, _ := normalize.Listening(typed.Listening)
	controller, _ := normalize.Controller(typed.Controller)
	if controller == "" {
		controller = available(normalize.RouterName(typed), facts, "")[0].Controller()
	}
	goal := router.Goal{
		Intent:      router.Published,
		Controller:  controller,
		Domain:      cmp.Or(normalize.Domain(typed.DNSName, facts.Domain), appsDomain(facts)),
		Scope:       cmp.Or(scope, v1alpha1.External),
		Certificate: normalize.Certificate(typed.Certificate),
		Selector:    normalize.RouteSelector(typed.RouteSelector),
		Ranges:      normalize.CIDRs(typed.AllowedCIDRBlocks),
		Class:       normalize.GatewayClass(typed),
	}
	if cloud.TraitsOf(facts.Platform).HasTypes() {
		kind, _ := normalize.BalancerType(typed.Type)
		goal.Type, goal.Keeps.Type = cmp.Or(kind, v1alpha1.Classic), kind == ""
	}
	goal.Keeps.Domain = normalize.Host(typed.DNSName) == ""
	goal.Keeps.Certificate, goal.Keeps.Selector = goal.Certificate == "", goal.Selector == nil
	return goal
}

func appsDomain(facts cluster.Facts) string { return cmp.Or(facts.AppsDomain, "apps."+facts.Domain) }

func (e entry) refusal(facts cluster.Facts) error {
	backend := backendOf(e.goal.Controller)
	if backend == nil {
		return publish.Refusef("the ingress %s asks for the controller %s, which this release lacks",
			e.name, e.goal.Controller)
	}
	switch err := backend.Unavailable(e.name, facts); {
	case err != nil:
		return err
	case e.name == normalize.DefaultRouter && facts.Domain == "":
		return publish.Refusef("the default ingress must be on the cluster's domain, which is not known")
	case e.goal.Scope == v1alpha1.Internal && !cloud.TraitsOf(facts.Platform).HasScopes():
		return router.RefuseInternal(e.name, facts)
	}
	return backend.Refusal(e.name, e.goal, facts)
}

func (e entry) warnings(facts cluster.Facts) []string {
	var warnings []string
	warnf := func(format string, args ...any) {
		warnings = append(warnings, fmt.Sprintf("the ingress %s ", e.name)+fmt.Sprintf(format, args...))
	}
	traits := cloud.TraitsOf(facts.Platform)
	if !router.InClusterDNS(facts, e.goal.Domain) {
		warnf("is outside the cluster's DNS zones, so DNS for *.%s is not managed: "+
			"point it at the address in status yourself", e.goal.Domain)
	}
	if kind, _ := normalize.BalancerType(e.typed.Type); kind == v1alpha1.NLB && !traits.HasTypes() {
		warnf("has type %s, which is not used: only AWS has a choice of load balancers", kind)
	}
	if len(e.unusable) > 0 {
		warnf("has no IPv6 address, so %s is left out: remove it", exposure.Brief(e.unusable))
	}
	if limit := traits.MaxRanges(backendOf(e.goal.Controller).Ports()); limit > 0 && len(e.goal.Ranges) > limit {
		warnf("has %d ranges, and the default security group quota fits %d: "+
			"raise the quota, or the list will not take effect", len(e.goal.Ranges), limit)
	}
	if facts.OpenShift && e.name == normalize.DefaultRouter && e.goal.Domain != appsDomain(facts) {
		warnf("serves *.%s, but the console and other Routes get their names under %s", e.goal.Domain, appsDomain(facts))
	}
	return warnings
}
