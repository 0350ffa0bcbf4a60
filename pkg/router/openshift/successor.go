package openshift

import (
	"maps"

	operatorv1 "github.com/openshift/api/operator/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// Memory carries a replacement across a crash.
type Memory struct {
	// Underway is the goal for which a balancer or an IngressController is being replaced.
	Underway *router.Goal `json:"underway,omitempty"`
	// Original is the IngressController being replaced, so that other people's settings reach its successor.
	Original *Original `json:"original,omitempty"`
	// Closed is set while a Rescoped goal keeps the router private.
	Closed *Closed `json:"closed,omitempty"`
}

// ForgetClosed implements router.Memory.
func (m *Memory) ForgetClosed() { m.Closed = nil }

// Original is what an IngressController hands on to its successor.
type Original struct {
	UID         types.UID                        `json:"uid"`
	Labels      map[string]string                `json:"labels,omitempty"`
	Annotations map[string]string                `json:"annotations,omitempty"`
	Spec        operatorv1.IngressControllerSpec `json:"spec"`
}

// admittedShape is the scope and type in status, from which the operator makes a Service.
// Until there is one, it is the spec's.
func (v *View) admittedShape() (v1alpha1.Listening, v1alpha1.BalancerType) {
	ic := v.controller
	if admitted := ic.Status.EndpointPublishingStrategy; admitted != nil {
		ic = &controller{Spec: operatorv1.IngressControllerSpec{EndpointPublishingStrategy: admitted}}
	}
	return scopeOf(ic), v.typeOf(ic)
}

// needsSuccessor reports whether the operator would ignore a change that the goal needs.
func (v *View) needsSuccessor(goal router.Goal) bool {
	// Old operators keep to what they first copied into the status, whatever the spec says now.
	scope, kind := v.admittedShape()
	return v.domainOf(v.controller) != goal.Domain ||
		(scope != goal.Scope && !router.Since(v.facts, scopeChangesSince)) ||
		(kind != goal.Type && !router.Since(v.facts, typeChangesSince))
}

func (v *View) isOriginal() bool {
	return v.memory.Original != nil && v.controller != nil && v.controller.UID == v.memory.Original.UID
}

// recreated reports whether OpenShift recreated the default router before we could.
func (v *View) recreated() bool {
	return v.memory.Original != nil && v.controller != nil && !v.isOriginal() && !isOurs(v.controller)
}

// replacing reports whether a replacement has got past the point where it could be dropped.
func (v *View) replacing() bool {
	return v.reserved() || v.recreated() || (v.memory.Original != nil && !v.live())
}

// original is the IngressController that a successor inherits from, or nil if none is being replaced.
func (v *View) original(goal router.Goal) *Original {
	switch {
	case v.controller == nil || v.recreated():
	case v.live() && !v.needsSuccessor(goal):
		return nil
	case v.live() || v.isDefault():
		kept := v.controller.DeepCopy()
		return &Original{UID: kept.UID, Labels: kept.Labels, Annotations: kept.Annotations, Spec: kept.Spec}
	}
	return v.memory.Original
}

// planMemory notes what it would take to finish a replacement after a crash.
func (v *View) planMemory(plan *publish.Plan, goal router.Goal) {
	original, underway := v.original(goal), &goal
	if original == nil && !v.reserved() && !v.wrongType(goal) {
		underway = nil
	}
	plan.Remember(func() { v.memory.Original, v.memory.Underway = original, underway })
}

// planSuccessor deletes the IngressController and makes it anew. Its Service is reserved throughout,
// so a default router that OpenShift recreates as External meanwhile gets no balancer.
func (v *View) planSuccessor(plan *publish.Plan, goal router.Goal) {
	if v.live() && v.isDefault() && !v.reserved() && !v.balancer.Live() {
		v.planUnpinStatus(plan, scopeOf(v.controller))
		plan.Add(v.awaitService()) // There is nothing to reserve yet.
	}
	if isOurs(v.controller) || v.isDefault() {
		v.planReserve(plan)
		if v.live() && v.wrongType(goal) {
			// A successor's operator must not find a balancer whose type it can edit.
			plan.Add(v.awaitOldBalancer())
		}
		v.planDelete(plan, "delete the router "+v.name+", as OpenShift cannot change it in place"+router.Interrupts)
	}
	what := "the old router " + v.name + " to go" + router.Finalizers("IngressController", v.controller)
	plan.Add(v.await("await-old-router", what))
	plan.AddChecked(v.create(goal))
}

func (v *View) planCreate(plan *publish.Plan, goal router.Goal) {
	step := v.create(goal)
	switch {
	case v.isDefault() || v.memory.Original != nil:
		// An undo could not take this back: the default router is never deleted for good.
		step = step.AfterCommit()
	case v.balancer.Exists():
		what := "the Service " + v.serviceName() + " of an earlier router to go"
		plan.Add(v.balancer.Await(what, v.refresh).WithID("await-old-service"))
	}
	plan.Add(step)
}

func (v *View) create(goal router.Goal) publish.Step {
	ic := &controller{ObjectMeta: metav1.ObjectMeta{Namespace: OperatorNamespace, Name: v.name}}
	original := v.original(goal)
	original.handOn(ic)
	onInfra := original == nil && v.infra.exist
	if onInfra {
		ic.Spec.NodePlacement = onInfraNodes()
	}
	says := v.describeCreation(ic, goal, onInfra)
	ic.Spec.Domain = goal.Domain
	goal.Keeps.Type = false // Left out, it would be the cluster's default.
	v.setShape(ic, goal)
	v.setSettings(ic, goal)
	return router.Create(v.client, says, ic, func(created *controller) {
		v.controller = created
	}).WithID("create-router")
}

// handOn copies labels, annotations and spec. It does nothing if o is nil.
func (o *Original) handOn(ic *controller) {
	if o != nil {
		ic.Labels, ic.Annotations, ic.Spec = maps.Clone(o.Labels), maps.Clone(o.Annotations), *o.Spec.DeepCopy()
	}
}

// restore turns a default router that OpenShift recreated into the successor that we would have made.
func (v *View) restore(goal router.Goal) publish.Step {
	goal.Keeps.Type = false
	return v.patch("restore-settings", "give the recreated router "+v.name+" its settings back", func(ic *controller) {
		domain := ic.Spec.Domain
		v.memory.Original.handOn(ic)
		ic.Spec.Domain = domain
		v.setShape(ic, goal)
		v.setSettings(ic, goal)
	}).AfterCommit()
}
