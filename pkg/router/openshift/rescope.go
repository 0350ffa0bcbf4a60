package openshift

import (
	"cmp"
	"fmt"
	"strings"

	operatorv1 "github.com/openshift/api/operator/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// planRescoped changes the scope and nothing else. It neither adopts nor recreates the IngressController.
func (v *View) planRescoped(plan *publish.Plan) error {
	switch {
	case v.memory.Underway != nil && v.replacing():
		// An earlier goal's replacement must finish, or the router would be left without a balancer.
		goal := *v.memory.Underway
		if v.goal.Scope == v1alpha1.Internal {
			if !v.balancer.Traits.HasScopes() {
				return router.RefuseInternal(v.name, v.facts)
			}
			goal.Scope = v1alpha1.Internal
		}
		v.planRouter(plan, goal)
	case !v.live() || !hasBalancer(v.controller):
		v.planWithoutRouter(plan)
	case v.goal.Scope == v1alpha1.Internal:
		return v.planClose(plan)
	default:
		v.planReopen(plan)
	}
	return nil
}

// hasBalancer reports whether the router is published through a load balancer, which is the default on a cloud.
func hasBalancer(ic *controller) bool {
	strategy := cmp.Or(ic.Status.EndpointPublishingStrategy, ic.Spec.EndpointPublishingStrategy)
	return strategy == nil || strategy.Type == operatorv1.LoadBalancerServiceStrategyType
}

// planWithoutRouter waits for the public balancer that a deleted router has left behind.
func (v *View) planWithoutRouter(plan *publish.Plan) {
	if v.goal.Scope != v1alpha1.Internal {
		v.planLeave(plan)
		return
	}
	if v.reserved() {
		plan.Add(v.release())
	}
	if v.balancer.MayBePublic() && v.balancer.Service.Labels[owningLabel] == v.name {
		plan.Add(v.awaitClosed())
	}
}

// planLeave leaves the router as it is for good.
func (v *View) planLeave(plan *publish.Plan) {
	if v.reserved() {
		if v.live() && !v.admitted() {
			plan.Add(v.awaitOperator())
		}
		plan.Add(v.release())
	}
}

func (v *View) planClose(plan *publish.Plan) error {
	ic := v.controller
	if v.memory.Closed == nil && v.staysPrivate() {
		return nil
	}
	if !v.balancer.Traits.HasScopes() {
		return router.RefuseInternal(v.name, v.facts)
	}
	closed := v.closure()
	plan.Remember(func() { v.memory.Closed = &closed })
	if scopeOf(ic) == v1alpha1.External {
		plan.Add(v.patch("close-spec", v.describeRescope(v1alpha1.Internal), func(ic *controller) {
			v.close(ic, closed.Ranges)
		}))
	}
	v.planUnpinStatus(plan, v1alpha1.Internal)
	v.planNewService(plan, v1alpha1.Internal)
	if v.balancer.MayBePublic() {
		plan.Add(v.awaitClosed())
	} else if service := v.balancer.Service; service != nil && service.DeletionTimestamp != nil {
		what := "the old Service of the router " + v.name + " to go"
		plan.Add(v.balancer.Await(what, v.refresh).WithID("await-old-service"))
	}
	return nil
}

// staysPrivate reports whether the router has no public balancer, and the operator is not about to give it one.
func (v *View) staysPrivate() bool {
	admitted, _ := v.admittedShape()
	switch {
	case v.balancer.MayBePublic() || v.reserved():
		return false
	case scopeOf(v.controller) == v1alpha1.Internal:
		return admitted == v1alpha1.Internal || v.balancer.Live()
	case !router.Since(v.facts, scopeChangesSince):
		return admitted == v1alpha1.Internal
	}
	_, autoDelete := v.controller.Annotations[autoDeleteAnnotation]
	return v.balancer.Live() && !v.balancer.Traits.ScopeInPlace && !autoDelete
}

// close makes the spec internal. Ranges are the allow-list that would be lost with the Service.
func (v *View) close(ic *controller, ranges []string) {
	v.setScope(ic, v1alpha1.Internal)
	v.carryRanges(ic, ranges)
}

func (v *View) carryRanges(ic *controller, ranges []string) {
	if len(ranges) > 0 && len(rangesOf(ic)) == 0 && router.Since(v.facts, RangesSince) {
		writeRanges(ic, ranges)
	}
}

// replacesService reports whether a change of scope takes a new Service.
func (v *View) replacesService() bool {
	return !v.balancer.Traits.ScopeInPlace || !router.Since(v.facts, scopeChangesSince)
}

func (v *View) planReopen(plan *publish.Plan) {
	ic, closed := v.controller, v.memory.Closed
	if why := v.whyNotReopen(); why != "" {
		if !v.balancer.MayBePublic() {
			plan.Warnf("the router %s stays private, because %s: to open it, set its scope to External", v.name, why)
		}
		v.planLeave(plan)
		return
	}
	reopening := *closed
	reopening.Reopening = true
	// The Service's own allow-list stays in the spec until the public Service has it.
	carried := closed.Ranges
	if v.balancer.Serves(v1alpha1.External) && len(v.balancer.Ranges()) > 0 {
		carried = nil
	}
	restore := func(ic *controller) { closed.restore(ic); v.carryRanges(ic, carried) }
	if closed.matches(ic) && changes(ic, restore) {
		says := "restore the spec of the router " + v.name
		if scopeOf(ic) == v1alpha1.Internal {
			says = v.describeRescope(v1alpha1.External)
		}
		plan.Add(v.patch("restore-spec", says, restore).AfterCommit())
	}
	v.planNewService(plan, v1alpha1.External)
	if v.balancer.Serves(v1alpha1.External) {
		v.planRecord(plan, v.domainOf(ic))
	} else {
		what := "the external load balancer of the router " + v.name
		plan.Add(v.balancer.Await(what, v.refresh).WithID("await-balancer"))
	}
	if len(plan.Steps) > 0 {
		plan.Remember(func() { v.memory.Closed = &reopening })
	}
}

// whyNotReopen is "" if the router is as we closed it, or on its way back.
func (v *View) whyNotReopen() string {
	switch ic, closed := v.controller, v.memory.Closed; {
	case closed == nil:
		return "there is no record of how it was closed"
	case closed.UID != ic.UID:
		return "it was recreated after it was closed"
	case strategyOf(closed.Before).Scope == operatorv1.InternalLoadBalancer:
		return "its spec was internal already"
	case len(closed.Ranges) > 0 && !router.Since(v.facts, RangesSince):
		return "a new Service would lack the allow-list " + strings.Join(closed.Ranges, ", ")
	case !closed.matches(ic) && (!closed.Reopening || scopeOf(ic) == v1alpha1.Internal):
		return "its spec was changed after it was closed"
	}
	return ""
}

// planNewService makes the Service follow the spec to a scope, without the annotation that lets the operator do so.
func (v *View) planNewService(plan *publish.Plan, scope v1alpha1.Listening) {
	admitted, _ := v.admittedShape()
	follows := v.controller.Status.EndpointPublishingStrategy != nil && admitted == scope
	if !follows && v.controller.Status.EndpointPublishingStrategy != nil && !router.Since(v.facts, scopeChangesSince) {
		plan.Add(v.setAdmittedScope(scope))
		follows = true
	}
	if v.balancer.Live() && v.replacesService() && v.balancer.Traits.Scope(v.balancer.Service.Annotations) != scope {
		v.planDeleteService(plan, scope, follows)
	}
	v.planRelease(plan, follows)
}

// setAdmittedScope is for old operators, which copy the scope to status once and make every Service from there.
func (v *View) setAdmittedScope(scope v1alpha1.Listening) publish.Step {
	says := fmt.Sprintf("make the router %s %s in its status, which this release of OpenShift goes by", v.name, scope)
	return v.patchStatus("set-admitted-scope", says, func(strategy *operatorv1.EndpointPublishingStrategy) {
		strategy.LoadBalancer = cmp.Or(strategy.LoadBalancer, &operatorv1.LoadBalancerStrategy{})
		strategy.LoadBalancer.Scope = scopes[scope]
	})
}
