package openshift

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// ReserveFinalizer keeps a deleted router Service, and so its name, after its balancer is gone.
// While it does, the operator can neither make a Service from an IngressController that is
// not yet right, nor leak a balancer by editing the type of a live one.
const ReserveFinalizer = v1alpha1.GroupName + "/replacing-load-balancer"

// owningLabel is the operator's mark on a router's Service.
const owningLabel = "ingresscontroller.operator.openshift.io/owning-ingresscontroller"

func (v *View) reserved() bool {
	return v.balancer.Service != nil && controllerutil.ContainsFinalizer(v.balancer.Service, ReserveFinalizer)
}

// wrongType reports whether the Service has a balancer of another type than the goal's.
func (v *View) wrongType(goal router.Goal) bool {
	if !v.balancer.Exists() {
		return false
	}
	_, kind := v.balancer.Asked()
	return kind != goal.Type
}

// planBalancer changes scope and type.
func (v *View) planBalancer(plan *publish.Plan, goal router.Goal) {
	v.planSelectorFirst(plan, goal)
	if v.wrongType(goal) {
		v.planReserve(plan)
		v.planClosed(plan, goal)
		plan.Add(v.awaitOldBalancer())
	} else if v.typeOf(v.controller) != goal.Type && !v.balancer.Exists() && !v.reserved() {
		// A Service of the old type is about to appear, and would have its type edited.
		v.planClosed(plan, goal)
		plan.Add(v.awaitService())
	}
	if reshape := func(ic *controller) { v.setShape(ic, goal) }; changes(v.controller, reshape) {
		id := "set-shape/" + string(goal.Type) // An urgent close sets the scope first, and the type in a second patch.
		plan.AddChecked(v.patch(id, v.describeShape(goal), reshape).AfterCommit().MetadataOnly(v.hasShape(goal)))
	}
	v.planRescopeService(plan, goal)
	v.planUnpinStatus(plan, goal.Scope)
}

// planRescopeService deletes a Service that cannot follow its IngressController to the other scope.
// The operator does this too, but closing does not wait for it.
func (v *View) planRescopeService(plan *publish.Plan, goal router.Goal) {
	inPlace := v.balancer.Traits.ScopeInPlace || !v.balancer.Traits.HasScopes()
	if !v.balancer.Live() || inPlace || v.wrongType(goal) || scopeOf(v.controller) != goal.Scope {
		return
	}
	if scope, _ := v.balancer.Asked(); scope == goal.Scope {
		return
	}
	v.planDeleteService(plan, goal.Scope, v.nextServiceSuits(goal))
}

// planDeleteService deletes a Service of the other scope. Admitted says that the operator would make the right one.
func (v *View) planDeleteService(plan *publish.Plan, scope v1alpha1.Listening, admitted bool) {
	switch {
	case admitted:
	case scope == v1alpha1.External:
		plan.Add(v.awaitOperator())
	case !v.reserved():
		plan.Add(v.reserveUnlessDeleted()) // Or an operator that is behind would make another public one.
	}
	plan.Add(v.deleteService())
}

// reserveUnlessDeleted races the operator, which deletes the Service as soon as it has caught up. Losing is no failure.
func (v *View) reserveUnlessDeleted() publish.Step {
	uid := v.balancer.Service.UID
	return publish.Change(v.describeReserve(), func(ctx context.Context) error {
		err := cluster.Patch(ctx, v.client, v.balancer.Service, func(service *corev1.Service) error {
			if service.UID == uid && service.DeletionTimestamp == nil {
				controllerutil.AddFinalizer(service, ReserveFinalizer)
			}
			return nil
		})
		if apierrors.IsNotFound(err) {
			return v.refresh(ctx)
		}
		return err
	}).WithID("reserve-service").AfterCommit()
}

func (v *View) describeReserve() string {
	return "reserve the name of the Service " + v.serviceName() + " for its successor"
}

// nextServiceSuits reports whether a Service that the operator made now would have the goal's scope and type.
func (v *View) nextServiceSuits(goal router.Goal) bool {
	scope, kind := v.admittedShape()
	return v.controller.Status.EndpointPublishingStrategy != nil && scope == goal.Scope && kind == goal.Type
}

// planClosed makes the IngressController internal ahead of a wait, so that no public Service can follow from
// it meanwhile.
func (v *View) planClosed(plan *publish.Plan, goal router.Goal) {
	if v.reserved() || v.balancer.Live() || goal.Scope != v1alpha1.Internal {
		return
	}
	if scopeOf(v.controller) == v1alpha1.External {
		goal.Type = v.typeOf(v.controller)
		plan.Add(v.patch("close-spec", v.describeShape(goal), func(ic *controller) {
			v.setShape(ic, goal)
		}).AfterCommit())
	}
	v.planUnpinStatus(plan, goal.Scope)
}

func (v *View) awaitOldBalancer() publish.Step {
	what := "the old load balancer of the router " + v.name + " to go"
	return v.balancer.Await(what, v.refresh).WithID("await-old-balancer")
}

func (v *View) awaitService() publish.Step {
	return v.await("await-service", "the Service of the router "+v.name).Failing(v.rejection())
}

// planReserve deletes a live Service with its annotations intact, so that the cloud controller finds the
// balancer to remove.
func (v *View) planReserve(plan *publish.Plan) {
	if !v.balancer.Live() {
		return
	}
	if !v.reserved() {
		plan.Add(v.patchService("reserve-service", v.describeReserve(), func(service *corev1.Service) {
			controllerutil.AddFinalizer(service, ReserveFinalizer)
		}))
	}
	plan.Add(v.deleteService())
}

func (v *View) deleteService() publish.Step {
	says := "delete the load balancer of the router " + v.name + router.Interrupts
	return router.Delete(v.client, says, v.balancer.Service, v.refresh).WithID("delete-service")
}

// planRelease lets a reserved Service go once the operator can only make the right one in its place.
func (v *View) planRelease(plan *publish.Plan, nextSuits bool) {
	if !v.reserved() {
		return
	}
	if !v.balancer.Live() && (!nextSuits || !v.admitted()) {
		plan.Add(v.awaitOperator())
	}
	plan.Add(v.release())
}

func (v *View) release() publish.Step {
	says := "release the name of the Service " + v.serviceName()
	return v.patchService("release-service", says, func(service *corev1.Service) {
		controllerutil.RemoveFinalizer(service, ReserveFinalizer)
	})
}

func (v *View) patchService(id, says string, edit func(*corev1.Service)) publish.Step {
	return router.Patch(v.client, says, v.balancer.Service, edit).WithID(id).AfterCommit()
}

// planTidy does to the Service what the operator does not.
func (v *View) planTidy(plan *publish.Plan) {
	if !v.live() || v.needsSuccessor(v.goal) {
		return
	}
	v.planClearRanges(plan, v.goal)
	key := v.balancer.Traits.IdleTimeoutKey
	if v.goal.Type != v1alpha1.Classic || router.Since(v.facts, idleTimeoutSince) || !v.balancer.Live() ||
		v.wrongType(v.goal) {
		return
	}
	if !metav1.HasAnnotation(v.balancer.Service.ObjectMeta, key) {
		says := "set the idle timeout of the Service " + v.serviceName()
		plan.Add(v.patchService("set-idle-timeout", says, func(service *corev1.Service) {
			metav1.SetMetaDataAnnotation(&service.ObjectMeta, key, seconds(idleTimeout))
		}))
	}
}

// losesRanges reports whether the Service is to be replaced, and has an allow-list that only it knows.
func (v *View) losesRanges() bool {
	if !v.live() || !v.balancer.Live() || ownsRanges(v.controller) ||
		len(v.goal.Ranges)+len(rangesOf(v.controller)) > 0 {
		return false
	}
	scope, _ := v.balancer.Asked()
	replaced := v.wrongType(v.goal) || v.needsSuccessor(v.goal) ||
		(scope != v.goal.Scope && !v.balancer.Traits.ScopeInPlace)
	return replaced && len(v.balancer.Ranges()) > 0
}

// planKeepRanges copies such a list to the IngressController, or the next Service would admit everyone.
// An old release has no field for it, so there it is remembered until the router is public again.
func (v *View) planKeepRanges(plan *publish.Plan) {
	switch ranges := v.balancer.Ranges(); {
	case v.losesRanges() && router.Since(v.facts, RangesSince):
		says := "keep the allow-list of the Service " + v.serviceName() + " for its successor"
		plan.Add(v.patch("keep-ranges", says, func(ic *controller) { writeRanges(ic, ranges) }).AfterCommit())
	case v.losesRanges() && v.goal.Scope == v1alpha1.Internal:
		plan.Remember(func() { *v.lostRanges = ranges })
	case len(v.unlistable) > 0 && v.goal.Scope == v1alpha1.External && v.balancer.Live():
		plan.Remember(func() { *v.lostRanges = nil })
	}
}

// planClearRanges finishes taking our allow-list away: the operator never empties a Service's.
func (v *View) planClearRanges(plan *publish.Plan, goal router.Goal) {
	if len(goal.Ranges) > 0 || !ownsRanges(v.controller) {
		return
	}
	if len(v.othersRanges(v.controller)) == 0 {
		if !v.admitted() {
			plan.Add(v.awaitOperator()) // Or it may yet write the list that we are clearing.
		}
		if v.balancer.Live() && len(v.balancer.Service.Spec.LoadBalancerSourceRanges) > 0 {
			says := "clear the allow-list of the Service " + v.serviceName()
			plan.Add(v.patchService("clear-ranges", says, func(service *corev1.Service) {
				service.Spec.LoadBalancerSourceRanges = nil
			}))
		}
	}
	plan.Add(v.patch("disown-ranges", "stop managing the allow-list of the router "+v.name, func(ic *controller) {
		delete(ic.Annotations, replacedRangesAnnotation)
	}).AfterCommit())
}
