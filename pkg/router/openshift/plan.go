package openshift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

func (v *View) planPublished(plan *publish.Plan) error {
	if err := v.refusal(); err != nil {
		return err
	}
	v.warn(plan)
	v.planKeepRanges(plan)
	v.planRouter(plan, v.goal)
	v.planTidy(plan)
	v.planLive(plan)
	return nil
}

func (v *View) refusal() error {
	if v.controller == nil && v.goal.MustExist && v.memory.Original == nil {
		return RefuseSecondIngress(v.name)
	}
	if v.conflicting != "" {
		return publish.Refusef("the router %s already serves %s: "+
			"set default: true if the default router is meant, or else choose another dnsName", v.conflicting, v.goal.Domain)
	}
	if len(v.unlistable) > 0 && v.goal.Scope == v1alpha1.External && !v.balancer.MayBePublic() {
		return publish.Refusef("the router %s would be open to all: its allow-list (%s) went with an earlier Service, "+
			"and OpenShift cannot keep one before 4.%d. Pause the object, and open and restrict the router by hand first",
			v.name, strings.Join(v.unlistable, ", "), RangesSince)
	}
	if !v.live() {
		return nil
	}
	if !isOurs(v.controller) && !v.isDefault() {
		return publish.Refusef("the IngressController %s/%s belongs to someone else: "+
			"choose a dnsName with another first label, or hand the router over by annotating it with %s=%s",
			OperatorNamespace, v.name, router.OwnerAnnotation, router.OwnerValue)
	}
	if !hasBalancer(v.controller) {
		strategy := cmp.Or(v.controller.Status.EndpointPublishingStrategy, v.controller.Spec.EndpointPublishingStrategy)
		return publish.Refusef("the router %s is published through %s, "+
			"and only a load balancer can be made public or private: take it off the list", v.name, strategy.Type)
	}
	staysPublic := v.goal.Scope == v1alpha1.External && v.balancer.MayBePublic()
	if staysPublic && v.losesRanges() && !router.Since(v.facts, RangesSince) {
		return publish.Refusef("the router %s would lose the allow-list on its Service with its load balancer, "+
			"and OpenShift cannot keep one before 4.%d: take the list off the Service %s first", v.name, RangesSince, v.serviceName())
	}
	return nil
}

// RefuseSecondIngress is the answer to a new router under the legacy label, before OpenShift 4.13.
func RefuseSecondIngress(name string) error {
	return publish.Refusef("the router %s cannot be added while the label %s is \"false\": "+
		"remove the label, or create the IngressController yourself", name, v1alpha1.LabelLegacyIngressSupport)
}

func (v *View) warn(plan *publish.Plan) {
	v.certificate.Warn(plan)
	v.pods.Warn(plan, v.name)
	v.infra.warn(plan, v.name)
	if !v.live() {
		return
	}
	if others := v.othersRanges(v.controller); len(others) > 0 && len(v.goal.Ranges) == 0 {
		plan.Warnf("the router %s has an allow-list that was not set through this API: %s",
			v.name, strings.Join(others, ", "))
	}
	if v.losesRanges() && !router.Since(v.facts, RangesSince) {
		plan.Warnf("the allow-list on the Service %s goes with its load balancer: set it again on the new one",
			v.serviceName())
	}
	if v.goal.Scope == v1alpha1.External && scopeOf(v.controller) == v1alpha1.Internal && v.facts.DNS.PublicZone == nil {
		plan.Warnf("the cluster has no public zone, and may have no public subnet: "+
			"the router %s may be left without a load balancer or a public name", v.name)
	}
}

// planRouter brings the IngressController to the goal, and leaves its Service free to follow.
func (v *View) planRouter(plan *publish.Plan, goal router.Goal) {
	v.planMemory(plan, goal)
	if v.urgent {
		v.planCloseFirst(plan, goal)
	}
	// A plan of its own, so that the close depends on none of its dry runs.
	var rest publish.Plan
	v.planChange(&rest, goal)
	plan.Add(rest.Steps...)
}

// planCloseFirst closes the router as it is, ahead of a change of type or domain that takes longer and may be refused.
func (v *View) planCloseFirst(plan *publish.Plan, goal router.Goal) {
	if !v.live() || v.recreated() || goal.Scope != v1alpha1.Internal {
		return
	}
	asItIs := goal
	asItIs.Type, asItIs.Domain = v.typeOf(v.controller), v.domainOf(v.controller)
	changesMore := asItIs.Type != goal.Type || asItIs.Domain != goal.Domain
	if !changesMore || v.needsSuccessor(asItIs) || v.wrongType(asItIs) ||
		(!v.closing(goal) && !v.reservesPublicService()) {
		return
	}
	v.planBalancer(plan, asItIs)
	v.planRelease(plan, v.nextServiceSuits(asItIs))
	if v.closing(goal) {
		plan.Add(v.awaitClosed())
	}
}

// reservesPublicService stays true from the removal of a public balancer until its Service is released.
func (v *View) reservesPublicService() bool {
	return v.reserved() && v.balancer.Traits.Scope(v.balancer.Service.Annotations) == v1alpha1.External
}

func (v *View) closing(goal router.Goal) bool {
	return goal.Scope == v1alpha1.Internal && (scopeOf(v.controller) == v1alpha1.External || v.balancer.MayBePublic())
}

func (v *View) awaitClosed() publish.Step {
	return v.balancer.Await("the public load balancer of the router "+v.name+" to go", v.refresh).WithID("await-closed")
}

func (v *View) planChange(plan *publish.Plan, goal router.Goal) {
	switch {
	case v.controller == nil:
		v.planCreate(plan, goal)
	case !v.live() || v.needsSuccessor(goal):
		v.planSuccessor(plan, goal)
	case v.recreated() && !v.wrongType(goal):
		plan.Add(v.restore(goal))
	default:
		v.planInPlace(plan, goal)
	}
}

// planInPlace leaves all settings until afterwards in an urgent close, which a refused one must not hold up.
func (v *View) planInPlace(plan *publish.Plan, goal router.Goal) {
	found, _ := v.Met()
	closeFirst := v.urgent && v.closing(goal)
	router.Transition{
		Found: found, Goal: goal, Public: v.closing(goal), Closed: v.awaitClosed(),
		Reach: func(first router.Goal) {
			if !closeFirst {
				v.planSettings(plan, v.controller, first)
			}
			v.planBalancer(plan, goal)
			v.planRelease(plan, v.nextServiceSuits(goal))
		},
		Widen: func(first router.Goal) {
			reached := v.controller.DeepCopy()
			if !closeFirst {
				v.setSettings(reached, first)
			}
			v.planSettings(plan, reached, goal)
		},
	}.Plan(plan)
}

// planSettings patches what differs between a state of the IngressController and the goal.
func (v *View) planSettings(plan *publish.Plan, from *controller, goal router.Goal) {
	parts := v.changedSettings(from, goal)
	if len(parts) == 0 {
		return
	}
	says := fmt.Sprintf("change the %s of the router %s", strings.Join(parts, " and "), v.name)
	step := v.patch("set-settings/"+strings.Join(parts, "/"), says, func(ic *controller) { v.setSettings(ic, goal) })
	if !v.undoable(goal) {
		step = step.AfterCommit()
	}
	plan.Add(step)
}

// undoable reports whether a refused write could take the settings back without a trace. It cannot on a
// router that we have not been given yet, nor for a field that the stored spec leaves to others,
// nor where our first allow-list spells out what the spec left unsaid.
func (v *View) undoable(goal router.Goal) bool {
	ic, beyond := v.controller, goal
	beyond.Keeps = goal.Keeps.Union(v.restorable)
	if certificateDiffers(ic, beyond) || selectorDiffers(ic, beyond) {
		return false
	}
	if len(goal.Ranges) == 0 || ownsRanges(ic) {
		return isOurs(ic)
	}
	return isOurs(ic) && strategyOf(ic.Spec.EndpointPublishingStrategy).Scope != "" &&
		slices.Equal(v.othersRanges(ic), rangesOf(ic))
}

func (v *View) patch(id, says string, edit func(*controller)) publish.Step {
	return router.Patch(v.client, says, v.controller, edit).WithID(id)
}

func (v *View) planRemoved(plan *publish.Plan) {
	if isOurs(v.controller) {
		v.planDelete(plan, "remove the router "+v.name+" and its load balancer"+router.Interrupts)
	}
	if v.reserved() {
		plan.Add(v.release())
	}
	// Once the IngressController is gone, only its Service's label says whose the balancer was.
	leftover := v.controller == nil && v.balancer.Service != nil && v.balancer.Service.Labels[owningLabel] == v.name
	if isOurs(v.controller) || leftover {
		what := "the router " + v.name + " and its load balancer to go"
		plan.Add(v.balancer.Await(what, v.refresh).WithID("await-removal"))
	}
	plan.Remember(func() { *v.memory = Memory{} })
}

func (v *View) planDelete(plan *publish.Plan, says string) {
	if v.live() {
		plan.Add(router.Delete(v.client, says, v.controller, v.refresh).WithID("delete-router"))
	}
	if controllerutil.ContainsFinalizer(v.controller, legacyFinalizer) {
		says := "take cloud-ingress-operator's finalizer off the router " + v.name
		plan.Add(v.patch("remove-finalizer", says, func(ic *controller) {
			controllerutil.RemoveFinalizer(ic, legacyFinalizer)
		}).AfterCommit())
	}
}

// planUnmanaged serves the goals that manage nothing. A replacement that has begun is finished first,
// or the router would be left without a balancer, or come back public.
func (v *View) planUnmanaged(plan *publish.Plan) {
	if v.memory.Underway != nil && v.replacing() {
		v.planRouter(plan, *v.memory.Underway)
		return
	}
	plan.Remember(func() { v.memory.Underway, v.memory.Original = nil, nil })
	if v.reserved() {
		plan.Add(v.release())
	}
	switch {
	case !v.live() || !isOurs(v.controller):
	case v.goal.Intent == router.AsFound:
		v.planAsFound(plan)
	case v.isDefault():
		plan.Add(v.patch("hand-back", "hand the router "+v.name+" back to OpenShift, as it is", func(ic *controller) {
			delete(ic.Annotations, router.OwnerAnnotation)
			controllerutil.RemoveFinalizer(ic, legacyFinalizer)
		}).AfterCommit().MetadataOnly(true))
	}
}

func (v *View) planAsFound(plan *publish.Plan) {
	goal := v.goal
	if goal.Scope == v1alpha1.Internal && scopeOf(v.controller) == v1alpha1.External && v.balancer.MayBePublic() {
		found, _ := v.Met()
		goal = goal.Within(found)
	}
	v.planSettings(plan, v.controller, goal)
	v.planClearRanges(plan, goal)
}
