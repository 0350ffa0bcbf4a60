package nginx

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// Plan works out what remains.
func (v *View) Plan() (publish.Plan, error) {
	var plan publish.Plan
	v = v.completed()
	if domain := cmp.Or(v.goal.Domain, v.domain()); domain != "" {
		plan.Report = v.report(domain)
	}
	var err error
	switch _, exists := v.Met(); {
	case v.goal.Intent == router.Published:
		err = v.planPublished(&plan)
	case v.goal.Intent == router.Rescoped:
		err = v.planRescoped(&plan)
	case v.goal.Intent == router.Removed:
		v.planRemoved(&plan)
	case v.goal.Intent == router.AsFound && exists:
		v.planCertificate(&plan)
		asked, _ := v.source().asked()
		v.planRanges(&plan, asked.ranges, v.goal.Ranges)
	}
	return plan, err
}

func (v *View) planPublished(plan *publish.Plan) error {
	if err := v.refusal(); err != nil {
		return err
	}
	v.certificate.Warn(plan)
	v.pods.Warn(plan, v.name)
	// A name that is new to us is checked first. Otherwise DNS comes last, so that a failing cloud cannot keep
	// a router open.
	if !v.urgent && !v.dns.Claimed(v.goal.Domain) {
		v.dns.PlanRead(plan, v.goal.Domain, v.domain())
	}
	if err := v.dns.Refusal(v.goal.Domain, v.balancer.Address()); err != nil {
		return err
	}
	switch {
	case !v.live():
		v.planCreate(plan)
	case v.urgent:
		v.planAccount(plan)
		v.planBalancer(plan)
		v.planCertificate(plan)
	default:
		v.planCertificate(plan)
		v.planAccount(plan)
		v.planBalancer(plan)
	}
	v.planLive(plan)
	return nil
}

func (v *View) refusal() error {
	if v.operator == nil {
		return publish.Refusef("the ingress %s needs an NGINX operator, and the cluster serves neither %s nor %s: "+
			"install the NGINX Ingress Operator",
			v.name, helm.kind.GroupKind(), legacy.kind.GroupKind())
	}
	const taken = "the %s %s/%s belongs to someone else: choose a dnsName with another first label"
	if v.object != nil && !router.IsOurs(v.object) {
		return publish.Refusef(taken, v.operator.kind.Kind, router.Namespace, v.name)
	}
	// While the chart is ours, so is its Service, even if someone has edited the mark away.
	chartsOwn := v.operator == &helm && v.object != nil
	if service := cmp.Or(v.conflicting, v.balancer.Service); service != nil && !router.IsOurs(service) && !chartsOwn {
		return publish.Refusef(taken, "Service", router.Namespace, service.Name)
	}
	return nil
}

func (v *View) planCreate(plan *publish.Plan) {
	if v.object != nil || v.balancer.Service != nil {
		if v.object == nil && v.operator == &legacy && v.balancer.Live() {
			plan.Add(v.source().withdraw("delete the load balancer of the earlier router " + v.name))
		}
		plan.Add(v.await("await-old-router", "the earlier router "+v.name+" to go"))
	}
	object := &unstructured.Unstructured{Object: map[string]any{"spec": v.operator.spec(v.name, v.facts.OpenShift)}}
	object.SetGroupVersionKind(v.operator.kind)
	object.SetNamespace(router.Namespace)
	object.SetName(v.name)
	object.SetAnnotations(map[string]string{router.OwnerAnnotation: router.OwnerValue, domainAnnotation: v.goal.Domain})
	v.operator.setCertificate(object, v.goal.Certificate)
	if v.operator == &helm {
		setValues(object, v.wanted(settings{}))
		shareAccount(object, v.account.toShare(v.name))
	}
	if needed := v.prerequisites(); needed != "" {
		plan.Warnf("the pods of the router %s need %s, which the server does not make", v.name, needed)
	}
	plan.Add(router.Create(v.client, v.describeCreation(), object, func(created *unstructured.Unstructured) {
		v.object = created
	}).WithID("create-router"))
	if v.operator == &legacy && v.balancer.Service == nil {
		plan.Add(v.open(settings{}))
	}
}

func (v *View) describeCreation() string {
	goal := v.goal
	says := fmt.Sprintf("create the %s NGINX router %s for *.%s, with the ingress class %s",
		goal.Scope, v.name, goal.Domain, v.name)
	if goal.Type != "" {
		says += fmt.Sprintf("; give it a load balancer of type %s", goal.Type)
	}
	if goal.Certificate != "" {
		says += "; set its certificate"
	}
	if len(goal.Ranges) > 0 {
		says += "; set its allow-list"
	}
	return says
}

// wanted is the goal's settings, with other people's annotations kept.
func (v *View) wanted(asked settings) settings {
	annotations := v.balancer.Traits.Annotate(asked.annotations, v.goal.Scope, v.goal.Type)
	annotations[router.OwnerAnnotation] = router.OwnerValue
	if ranges := v.othersRanges(); ranges != "" {
		annotations[rangesAnnotation] = ranges
	}
	return v.inScope(settings{annotations: annotations, ranges: v.goal.Ranges}, v.goal.Scope)
}

func (v *View) open(asked settings) publish.Step {
	says := fmt.Sprintf("give the router %s an %s load balancer", v.name, v.goal.Scope)
	if v.goal.Type != "" {
		says += " of type " + string(v.goal.Type)
	}
	wanted := v.wanted(asked)
	return v.source().ask(says+describeRanges(asked, wanted), wanted).WithID("open-balancer").AfterCommit()
}

// describeRanges ends the sentence of a step that changes the allow-list along with something else.
func describeRanges(from, to settings) string {
	if slices.Equal(from.ranges, to.ranges) {
		return ""
	}
	return "; change its allow-list"
}

func (v *View) planCertificate(plan *publish.Plan) {
	if v.operator.certificate(v.object) == v.goal.Certificate {
		return
	}
	says := "change the certificate of the router " + v.name
	step := v.patch("set-certificate", says, func(object *unstructured.Unstructured) {
		v.operator.setCertificate(object, v.goal.Certificate)
	})
	if !v.restorable.Certificate {
		step = step.AfterCommit()
	}
	plan.Add(step)
}

func (v *View) planRanges(plan *publish.Plan, from, to []string) {
	if asked, on := v.source().asked(); on && !slices.Equal(from, to) {
		asked.ranges = to
		plan.Add(v.source().ask("change the allow-list of the router "+v.name, asked).WithID("set-ranges"))
	}
}

// hasSecondBalancer reports whether someone has asked the legacy operator for one of its own, which is open to all.
func (v *View) hasSecondBalancer() bool {
	return v.operator == &legacy && v.live() && text(v.object, "spec", "serviceType") != string(corev1.ServiceTypeNodePort)
}

func (v *View) report(domain string) publish.Report {
	report := v.balancer.Report(domain)
	if v.hasSecondBalancer() {
		report.Scope = v1alpha1.External
		if len(report.Ranges) > 0 {
			report.AllowListEnforced, report.AllowListMessage = metav1.ConditionFalse, "its second load balancer lets everyone in"
		}
	}
	return report
}
func (v *View) planNodePort(plan *publish.Plan) {
	if v.hasSecondBalancer() {
		says := "take the second, public load balancer off the router " + v.name
		plan.Add(v.patch("set-node-port", says, func(object *unstructured.Unstructured) {
			set(object, string(corev1.ServiceTypeNodePort), "spec", "serviceType")
		}).AfterCommit())
	}
}

// planWithdraw gives up the balancer, so that another may be asked for.
func (v *View) planWithdraw(plan *publish.Plan) {
	_, on := v.source().asked()
	if on {
		plan.Add(v.source().withdraw("delete the load balancer of the router " + v.name + router.Interrupts))
	}
	if on || !v.source().withdrawn() {
		plan.Add(v.await("await-old-balancer", "the old load balancer of the router "+v.name+" to go"))
	}
}

func (v *View) awaitClosed() publish.Step {
	return v.await("await-closed", "the public load balancer of the router "+v.name+" to go")
}

func (v *View) awaitBalancer() publish.Step {
	return v.await("await-balancer", fmt.Sprintf("the %s load balancer of the router %s", v.goal.Scope, v.name))
}

// planBalancer replaces the balancer, or changes it in place where the cloud can.
func (v *View) planBalancer(plan *publish.Plan) {
	v.planNodePort(plan)
	traits, source := v.balancer.Traits, v.source()
	asked, on := source.asked()
	rescope := traits.Scope(asked.annotations) != v.goal.Scope
	if !on || traits.Type(asked.annotations) != v.goal.Type || (rescope && !traits.ScopeInPlace) {
		v.planWithdraw(plan)
		ranges := v.othersRanges()
		plan.Remember(func() { v.memory.Type, v.memory.OthersRanges = v.goal.Type, ranges })
		plan.AddChecked(v.open(asked))
		return
	}
	found, _ := v.Met()
	router.Transition{
		Found: found, Goal: v.goal, Public: rescope || v.balancer.MayBePublic(), Closed: v.awaitClosed(),
		Reach: func(first router.Goal) {
			if !rescope {
				v.planRanges(plan, asked.ranges, first.Ranges)
				v.planScheme(plan, asked)
				return
			}
			wanted := v.wanted(asked)
			wanted.ranges = first.Ranges
			says := router.DescribeRescope(v.name, v.goal.Scope, traits)
			plan.Add(source.ask(says+describeRanges(asked, wanted), wanted).WithID("set-scope").AfterCommit())
		},
		Widen: func(first router.Goal) { v.planRanges(plan, first.Ranges, v.goal.Ranges) },
	}.Plan(plan)
}

// planLive waits for the Service to show the goal, and then brings the records to it.
func (v *View) planLive(plan *publish.Plan) {
	var service *corev1.Service
	if len(plan.Steps) == 0 && v.serving() {
		service = v.balancer.Service
	} else {
		plan.Add(v.awaitBalancer())
	}
	v.planRecords(plan, v.goal.Domain, service)
	if v.live() && v.domain() != v.goal.Domain {
		says := "note the new domain on the router " + v.name
		plan.Add(v.patch("set-domain", says, func(object *unstructured.Unstructured) {
			set(object, v.goal.Domain, "metadata", "annotations", domainAnnotation)
		}).AfterCommit())
	}
	v.certificate.Plan(plan)
	if len(plan.Steps) == 0 {
		v.planPods(plan)
	}
}

// planRecords leads the domain to the Service. Once it does, no balancer is being replaced.
func (v *View) planRecords(plan *publish.Plan, domain string, service *corev1.Service) {
	v.dns.Plan(plan, domain, v.domain(), service)
	if len(plan.Steps) == 0 {
		plan.Remember(func() { v.memory.Type, v.memory.OthersRanges = "", "" })
	}
}

func (v *View) serving() bool {
	if v.failure() != nil || !v.balancer.Serves(v.goal.Scope) {
		return false
	}
	_, kind := v.balancer.Asked()
	found, _ := v.Met()
	return kind == v.goal.Type && !v.lacksScheme(v.balancer.Service.Annotations) &&
		slices.Equal(exposure.FromAllowList(v.balancer.Ranges()), v.goal.Admits(found))
}

// planRemoved takes the records away first, so that they never lead to an address that someone else may get.
func (v *View) planRemoved(plan *publish.Plan) {
	ours := v.object != nil && router.IsOurs(v.object)
	leftover := v.balancer.Service != nil && router.IsOurs(v.balancer.Service)
	address := ""
	if leftover {
		address = v.balancer.Address()
	}
	// An emergency cannot wait for DNS.
	if !v.urgent || !ours || !v.live() {
		v.dns.PlanRemoved(plan, v.domain(), address)
		if len(plan.Steps) == 0 {
			plan.Remember(func() { *v.memory = Memory{} })
		}
	}
	if ours && v.live() {
		says := "remove the NGINX router " + v.name + " and its load balancer" + router.Interrupts
		plan.Add(router.Delete(v.client, says, v.object, v.refresh).WithID("delete-router"))
	}
	if leftover && v.object == nil && v.operator == &legacy && v.balancer.Live() {
		plan.Add(v.source().withdraw("delete the load balancer of the router " + v.name))
	}
	if ours || (v.object == nil && (leftover || v.nodePort)) {
		plan.Add(v.await("await-removal", "the NGINX router "+v.name+" and its load balancer to go"))
	}
}
