package gateway

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// Plan works out what remains.
func (v *view) Plan() (publish.Plan, error) {
	var plan publish.Plan
	v = v.completed()
	found, _ := v.Met()
	if domain := cmp.Or(v.asked.Domain, found.Domain); domain != "" {
		plan.Report = v.balancer.Report(domain)
	}
	var err error
	switch {
	case v.asked.Intent == router.Published:
		err = v.planPublished(&plan, found)
	case v.asked.Intent == router.Rescoped:
		err = v.planRescoped(&plan)
	case v.asked.Intent == router.Removed:
		v.planRemoved(&plan, found)
	case v.asked.Intent == router.AsFound && v.live():
		v.planRanges(&plan)
		v.planCertificate(&plan)
	}
	return plan, err
}

func (v *view) planPublished(plan *publish.Plan, found router.Goal) error {
	v.inheritRanges(plan)
	if err := v.refusal(); err != nil {
		return err
	}
	if v.certificate.Missing() {
		plan.Warnf("the certificate Secret %s/%s does not exist yet: the Gateway %s serves no HTTPS until it does",
			router.Namespace, v.goal.Certificate, v.name)
	}
	if err := v.planClaim(plan, found.Domain); err != nil {
		return err
	}
	if err := v.planGateway(plan); err != nil {
		return err
	}
	v.planRecords(plan, found.Domain)
	v.certificate.Plan(plan)
	if len(plan.Steps) == 0 {
		v.planProgrammed(plan)
	}
	return nil
}

// inheritRanges keeps a replacement from dropping someone else's allow-list.
func (v *view) inheritRanges(plan *publish.Plan) {
	switch {
	case len(v.goal.Ranges) > 0:
	case v.hasOwnRanges() && v.outdated():
		v.goal.Ranges = v.othersRanges()
		plan.Remember(func() { *v.inherited = v.goal.Ranges })
	default:
		v.goal.Ranges = *v.inherited
	}
}

func (v *view) refusal() error {
	const taken = "the %s %s/%s belongs to someone else: choose a dnsName with another first label"
	switch service := v.balancer.Service; {
	case !v.installed:
		return publish.Refusef("the ingress %s needs the Gateway API, and the cluster does not serve %s: "+
			"install its CRDs and an implementation", v.name, gatewayv1.GroupVersion)
	case v.object != nil && !isOurs(v.object):
		return publish.Refusef(taken, "Gateway", router.Namespace, v.name)
	case v.object == nil && service != nil && !v.leftover():
		return publish.Refusef(taken, "Service", router.Namespace, service.Name)
	}
	return nil
}

// planGateway brings the Gateway and its balancer to the goal.
func (v *view) planGateway(plan *publish.Plan) error {
	plan.Remember(func() { v.memory.Made = true })
	passes, drops := v.judgeClass(plan)
	if v.live() && !v.outdated() && !v.leaks() {
		plan.Remember(func() { v.memory.Blueprint = nil })
		v.planEdits(plan)
		v.planOpen(plan, v.object)
		return nil
	}
	problem := v.classProblem(passes, drops)
	awaitClass := publish.Pending("a usable class for the Gateway " + v.name).WithID("await-class").Failing(problem).AfterCommit()
	if problem != nil && v.mayRefuse() {
		if !v.urgent || !v.live() {
			return problem
		}
		// An emergency is stored already, and its narrower list need not wait for the class.
		v.planRanges(plan)
		plan.Add(awaitClass)
		return nil
	}
	if v.live() {
		predecessor := blueprintOf(v.object)
		plan.Remember(func() { v.memory.Blueprint = predecessor })
		says := "delete the Gateway " + v.name + " and its load balancer" + router.Interrupts
		plan.Add(router.Delete(v.client, says, v.object, v.refresh).WithID("delete-gateway"))
	}
	v.planGone(plan)
	if problem != nil {
		plan.Add(awaitClass)
		return nil //nolint:nilerr // The wait reports the problem.
	}
	istio := v.classes.isIstio(v.goal.Class)
	if v.restricted() && !istio && v.goal.Class != passes {
		plan.Warnf("the GatewayClass %s is taken at its word that it passes annotations on. If it does not, the Gateway %s "+
			"has a public load balancer, which serves no route, until the server has seen that and deleted it", v.goal.Class, v.name)
	}
	successor := v.build(v.current(), v.goal, istio)
	plan.AddChecked(v.creating(successor))
	v.planOpen(plan, successor)
	return nil
}

// creating also finds out if a webhook, or a CRD from before the field, takes our annotations off the Gateway itself.
func (v *view) creating(g *gatewayv1.Gateway) publish.Step {
	sent := annotationsOf(g)
	stripped := func(stored *gatewayv1.Gateway) bool {
		return !labels.SelectorFromValidatedSet(sent).Matches(labels.Set(annotationsOf(stored)))
	}
	return router.Create(v.client, v.describeCreation(), g, func(created *gatewayv1.Gateway) {
		v.object, v.created = created, true
		if stripped(created) {
			v.memory.Passes, v.memory.Drops = "", v.goal.Class
		}
	}).CheckedBy(func(ctx context.Context) error {
		scratch := g.DeepCopy()
		if err := router.TryCreate(ctx, v.client, scratch); err != nil || !stripped(scratch) {
			return err
		}
		return publish.Refusef("the cluster takes spec.infrastructure.annotations off the Gateway %s, so its scope, type and allow-list "+
			"would not apply: install newer Gateway API CRDs, or fix the webhook that does so", v.name)
	}).WithID("create-gateway")
}

// outdated reports whether the goal differs from the live Gateway in something that takes a new balancer.
func (v *view) outdated() bool {
	asked := annotationsOf(v.object)
	return string(v.object.Spec.GatewayClassName) != v.goal.Class || v.traits.Type(asked) != v.goal.Type ||
		v.traits.Scope(asked) != v.goal.Scope || cmp.Or(createdAs(v.object), v.goal.Scope) != v.goal.Scope
}

// mayRefuse reports whether a Gateway that can have no successor may stay as it is. One that is too open goes all
// the same, unless a client is there to be told.
func (v *view) mayRefuse() bool {
	found, exists := v.Met()
	switch {
	case !v.live():
		return !exists
	case v.leaks():
		return false
	}
	closing := v.goal.Scope == v1alpha1.Internal && found.Scope == v1alpha1.External
	return !closing || v.was != nil && !v.urgent
}

func (v *view) describeCreation() string {
	goal := v.goal
	says := fmt.Sprintf("create the %s Gateway %s for *.%s, of the class %s", goal.Scope, v.name, goal.Domain, goal.Class)
	if goal.Type != "" {
		says += fmt.Sprintf("; ask for a load balancer of type %s", goal.Type)
	}
	if len(goal.Ranges) > 0 {
		says += "; set its allow-list"
	}
	return says + "; admit no route yet"
}

// planGone waits until a deleted Gateway has left nothing. A successor would take over the Service, whose
// balancer the cloud controller can find only by its present annotations.
func (v *view) planGone(plan *publish.Plan) {
	if service := v.balancer.Service; v.leftover() && service.DeletionTimestamp == nil && gatewayOwning(service) == nil {
		says := "delete the Service " + service.Name + ", which the Gateway " + v.name + " has left behind"
		plan.Add(router.Delete(v.client, says, service, v.refresh).WithID("delete-service"))
	}
	if isOurs(v.object) || v.leftover() {
		plan.Add(v.await("await-gone", "the Gateway "+v.name+" and its load balancer to go"))
	}
}

// planEdits changes a Gateway that stays. The allow-list goes first, for an emergency's sake.
func (v *view) planEdits(plan *publish.Plan) {
	if v.goal.Intent != router.Published {
		return
	}
	v.planRanges(plan)
	v.planCertificate(plan)
	annotate := func(g *gatewayv1.Gateway) { v.annotate(g, v.goal) }
	if changes(v.object, annotate) {
		plan.Add(v.patch("set-annotations", "restore the annotations of the Gateway "+v.name, annotate).AfterCommit())
	}
	listen := func(g *gatewayv1.Gateway) { setListeners(g, v.goal) }
	certified := v.object.DeepCopy()
	setCertificate(certified, v.goal.Certificate)
	if changes(certified, listen) {
		says := fmt.Sprintf("have the Gateway %s listen for *.%s", v.name, v.goal.Domain)
		plan.Add(v.patch("set-listeners", says, listen).AfterCommit())
	}
}

func (v *view) planRanges(plan *publish.Plan) {
	edit := func(g *gatewayv1.Gateway) { setRanges(g, v.goal.Ranges) }
	if changes(v.object, edit) {
		plan.Add(v.patch("set-ranges", "change the allow-list of the Gateway "+v.name, edit))
	}
}

func (v *view) planCertificate(plan *publish.Plan) {
	edit := func(g *gatewayv1.Gateway) { setCertificate(g, v.goal.Certificate) }
	if changes(v.object, edit) {
		plan.Add(v.patch("set-certificate", "change the certificate of the Gateway "+v.name, edit))
	}
}

// planRemoved takes our records away first, so that they never lead to an address that someone else may get.
func (v *view) planRemoved(plan *publish.Plan, found router.Goal) {
	if !v.memory.Made && !isOurs(v.object) {
		return
	}
	// An emergency cannot wait for DNS.
	if !v.urgent || !v.live() {
		v.planUnpublish(plan, found.Domain)
	}
	if v.live() {
		says := "remove the Gateway " + v.name + " and its load balancer" + router.Interrupts
		plan.Add(router.Delete(v.client, says, v.object, v.refresh).WithID("delete-gateway"))
	}
	v.planGone(plan)
	v.planRecordsGone(plan)
	done := len(plan.Steps) == 0
	plan.Remember(func() {
		v.memory.Made, v.memory.Blueprint = true, nil
		if done {
			*v.memory = memory{}
		}
	})
}
