package ingress_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/awssim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

// flavour is what differs between the operators, for a router named tools.
type flavour struct {
	operator, apiVersion, kind, service, class, certificate string
}

var flavours = []flavour{
	{operators.NGINXHelm, "charts.nginx.org/v1alpha1", "NginxIngress", "tools-nginx-ingress-controller", "controller.ingressClass.name", "controller.defaultTLS.secret"},
	{operators.NGINXLegacy, "k8s.nginx.org/v1alpha1", "NginxIngressController", "tools-balancer", "ingressClass", "defaultSecret"},
}

func runNGINX(t *testing.T, version string, test func(*rig, flavour)) {
	for _, f := range flavours {
		run(t, f.operator, operators.Options{OpenShiftVersion: version, NGINX: f.operator}, func(r *rig) { test(r, f) })
	}
}

func tools(fields string) string { return `[{dnsName: "*.tools", controller: NGINX, ` + fields + "}]" }

func (f flavour) object(r *rig) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": f.apiVersion, "kind": f.kind}}
	r.Expect(r.cluster.Get(r.ctx, client.ObjectKey{Namespace: "openshift-ingress", Name: "tools"}, object)).To(Succeed())
	return object
}

func (f flavour) spec(r *rig, path string) string {
	value, _, err := unstructured.NestedString(f.object(r).Object, strings.Split("spec."+path, ".")...)
	r.Expect(err).NotTo(HaveOccurred())
	return value
}

func TestNGINXThroughItsWholeLife(t *testing.T) {
	for _, version := range []string{"4.18.0", ""} {
		runNGINX(t, version, func(r *rig, f flavour) {
			before, others := r.cloud.Inventory(), len(r.balancers())
			r.addSecret("tools-tls")
			r.publish(tools("certificate: {name: tools-tls}, allowedCIDRBlocks: [192.0.2.0/24]"))
			r.Expect([]string{f.spec(r, f.class), f.spec(r, f.certificate)}).To(Equal([]string{"tools", "openshift-ingress/tools-tls"}))
			r.Expect([]bool{r.reaches(friend, "tools"), r.reaches(stranger, "tools")}).To(Equal([]bool{true, false}))

			for _, next := range []struct{ fields, balancer string }{
				{"listening: internal", "classic internal"}, {"listening: internal, type: NLB", "network internal"}, {"", "classic internet-facing"},
			} {
				r.Expect(r.plan(tools(next.fields))).To(ContainElement(ContainSubstring("interrupts its traffic")))
				r.publish(tools(next.fields))
				r.Expect(r.balancers()).To(And(HaveLen(others+1), ContainElement(HavePrefix(next.balancer))))
				r.Expect([]bool{r.reaches(insider, "tools"), r.reaches(stranger, "tools")}).To(Equal([]bool{true, next.fields == ""}))
			}
			r.Expect(f.spec(r, f.certificate)).To(BeEmpty())

			r.publish("[{dnsName: tools.eu.demo.example.com, controller: NGINX}]")
			r.Expect([]bool{r.reaches(stranger, "tools"), r.reaches(stranger, "tools.eu")}).To(Equal([]bool{false, true}))
			r.unchanged(r.settle)

			r.publish("[]")
			r.Expect(r.cloud.Inventory()).To(BeComparableTo(before))
		})
	}
}

func TestAnInternalNGINXIsNeverPublic(t *testing.T) {
	runNGINX(t, "", func(r *rig, f flavour) {
		r.never(func() bool { return r.public(f.service) || r.public("tools") }, "NGINX was public")
		r.publish(tools("listening: internal"))
		for _, lose := range []func(){
			func() { r.Expect(r.cluster.Delete(r.ctx, r.service(f.service))).To(Succeed()) },
			func() { r.Expect(r.cluster.Delete(r.ctx, f.object(r))).To(Succeed()) },
			func() {
				r.Expect(r.cloud.Console().DeleteRecord(awssim.PrivateZone, "*.tools.demo.example.com")).To(Succeed())
			},
		} {
			lose()
			time.Sleep(5 * time.Minute)
			r.Expect(r.reaches(insider, "tools")).To(BeTrue())
		}
	})
}

func TestSwitchingControllers(t *testing.T) {
	runNGINX(t, "4.18.0", func(r *rig, f flavour) {
		const native = `[{dnsName: "*.tools", listening: internal}]`
		r.publish(native)
		before := r.cloud.Inventory()
		r.never(func() bool { return r.public(f.service) || r.public("router-tools") }, "the router was public")
		r.Expect(r.plan(tools("listening: internal"))).To(ContainElement(ContainSubstring("interrupts its traffic")))
		r.publish(tools("listening: internal"))
		r.Expect(r.cloud.Reach(insider, "x.tools.demo.example.com", 443)).To(And(HaveField("Reached", true), HaveField("Backend", "openshift-ingress/"+f.service)))
		r.Expect(r.balancers()).To(HaveLen(2))
		r.publish(native)
		r.Expect(r.cloud.Inventory()).To(BeComparableTo(before))
	})
}

func TestNGINXTakesNothingThatIsNotOurs(t *testing.T) {
	runNGINX(t, "4.18.0", func(r *rig, f flavour) {
		theirs := awssim.Record{Name: "*.tools.demo.example.com", Type: "A", TTL: 60, Values: []string{"198.51.100.9"}}
		r.Expect(r.cloud.Console().SetRecord(awssim.PublicZone, theirs)).To(Succeed())
		r.unchanged(func() { r.refused(tools(""), "that record is not ours") })
		r.Expect(r.cloud.Console().DeleteRecord(awssim.PublicZone, theirs.Name)).To(Succeed())

		service := &corev1.Service{}
		service.Namespace, service.Name = "openshift-ingress", f.service
		r.Expect(r.cluster.Create(r.ctx, service)).To(Succeed())
		r.unchanged(func() { r.refused(tools(""), "belongs to someone else") })
		r.Expect(r.cluster.Delete(r.ctx, service)).To(Succeed())

		r.publish(tools(""))
		object := f.object(r)
		object.SetAnnotations(nil)
		r.Expect(r.cluster.Update(r.ctx, object)).To(Succeed())
		r.unchanged(func() { r.refused(tools("listening: internal"), "belongs to someone else") })
	})
	run(t, "a router's Service", operators.Options{OpenShiftVersion: "4.18.0", NGINX: operators.NGINXLegacy}, func(r *rig) {
		r.unchanged(func() { r.refused(`[{dnsName: "*.router-default", controller: NGINX}]`, "belongs to someone else") })
	})
}

func TestAMissingOperatorIsRefusedBeforeTheOldRouterGoes(t *testing.T) {
	run(t, "", current, func(r *rig) {
		r.publish(`[{dnsName: "*.tools"}]`)
		r.unchanged(func() { r.refused(tools(""), "NginxIngress.charts.nginx.org") })
	})
}

func TestNGINXClosesWhileTheCloudFails(t *testing.T) {
	runNGINX(t, "", func(r *rig, f flavour) {
		r.publish(tools(""))
		r.Expect(r.cloud.Calls().AddRule(sim.Rule{Operation: "route53:*", Fault: sim.Deny})).To(Succeed())
		r.accepted(tools("listening: internal"))
		r.Expect(r.public(f.service)).To(BeFalse())
		r.cloud.Calls().ClearRules()
		r.settle()
		r.Expect(r.reaches(insider, "tools")).To(BeTrue())
	})
}
