package ingress_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/awssim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/gcpsim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	"github.com/cloud-ingress/apiserver/test/inprocess"
)

// gatewayHost is a cluster with an implementation, and the name of its class.
type gatewayHost struct {
	class    string
	standIns operators.Options
}

var (
	openShiftGateways = gatewayHost{"openshift-default", operators.Options{OpenShiftVersion: "4.19.0", Gateway: operators.GatewayIstio}}
	istioGateways     = gatewayHost{"istio", operators.Options{Gateway: operators.GatewayIstio}}
	genericGateways   = gatewayHost{"generic", operators.Options{OpenShiftVersion: "4.19.0", Gateway: operators.GatewayGeneric}}
	gatewayHosts      = []gatewayHost{openShiftGateways, istioGateways, genericGateways}
)

func (h gatewayHost) service() string { return "store-" + h.class }

func (h gatewayHost) dropping() gatewayHost {
	h.standIns.DropGatewayAnnotations = true
	return h
}

func (h gatewayHost) run(t *testing.T, test func(*rig)) {
	h.standIns.CacheLag = 200 * time.Millisecond
	run(t, h.class, h.standIns, func(r *rig) {
		r.addSecret("store-tls")
		test(r)
	})
}

func store(fields string) string {
	return `[{dnsName: "*.store", controller: Gateway, certificate: {name: store-tls}, ` + fields + "}]"
}

// gateway is nil if there is none.
func (r *rig) gateway() *gatewayv1.Gateway {
	gateway, err := cluster.Find[gatewayv1.Gateway](context.WithoutCancel(r.ctx), r.cluster, "openshift-ingress", "store")
	r.Expect(err).NotTo(HaveOccurred())
	return gateway
}

func (r *rig) editGateway(edit func(*gatewayv1.Gateway)) {
	gateway := r.gateway()
	edit(gateway)
	r.Expect(r.cluster.Update(r.ctx, gateway)).To(Succeed())
}

// admitsRoutes reports whether any listener takes a route from a namespace with the label team=shop.
func (r *rig) admitsRoutes() bool {
	gateway := r.gateway()
	return gateway != nil && slices.ContainsFunc(gateway.Spec.Listeners, func(listener gatewayv1.Listener) bool {
		namespaces := listener.AllowedRoutes.Namespaces
		selector, err := metav1.LabelSelectorAsSelector(namespaces.Selector)
		r.Expect(err).NotTo(HaveOccurred())
		return *namespaces.From == gatewayv1.NamespacesFromAll || selector.Matches(labels.Set{corev1.LabelMetadataName: "shop", "team": "shop"})
	})
}

func (r *rig) addClass(name string, controller gatewayv1.GatewayController) {
	class := &gatewayv1.GatewayClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: gatewayv1.GatewayClassSpec{ControllerName: controller}}
	r.Expect(r.cluster.Create(r.ctx, class)).To(Succeed())
}

func (r *rig) reachStore() []bool {
	return []bool{r.reaches(insider, "store"), r.reaches(friend, "store"), r.reaches(stranger, "store")}
}

var toAll, toFriends, toInsiders = []bool{true, true, true}, []bool{false, true, false}, []bool{true, false, false}

const onlyFriends = "allowedCIDRBlocks: [192.0.2.0/24]"

func TestAGatewayThroughItsWholeLife(t *testing.T) {
	for _, h := range gatewayHosts {
		h.run(t, func(r *rig) {
			before, others := r.cloud.Inventory(), len(r.balancers())
			for _, next := range []struct {
				fields, balancer string
				reached          []bool
				interrupts       bool
			}{
				{onlyFriends, "classic internet-facing", toFriends, false},
				{"", "classic internet-facing", toAll, false},
				{"listening: internal", "classic internal", toInsiders, true},
				{"listening: internal, type: NLB", "network internal", toInsiders, true},
				{"", "classic internet-facing", toAll, true},
			} {
				r.Expect(strings.Contains(strings.Join(r.plan(store(next.fields)), "\n"), "interrupts its traffic")).To(Equal(next.interrupts))
				r.publish(store(next.fields))
				r.Expect(r.balancers()).To(And(HaveLen(others+1), ContainElement(HavePrefix(next.balancer))))
				r.Expect(r.reachStore()).To(Equal(next.reached), next.fields)
				r.Expect(r.admitsRoutes()).To(BeTrue())
			}

			r.addSecret("eu-tls")
			r.publish("[{dnsName: store.eu.demo.example.com, controller: Gateway, certificate: {name: eu-tls}}]")
			r.Expect([]bool{r.reaches(stranger, "store"), r.reaches(stranger, "store.eu")}).To(Equal([]bool{false, true}))
			wildcard := HaveField("Hostname", HaveValue(BeEquivalentTo("*.store.eu.demo.example.com")))
			r.Expect(r.gateway().Spec.Listeners).To(HaveExactElements(
				And(wildcard, HaveField("Port", BeEquivalentTo(80)), HaveField("Protocol", gatewayv1.HTTPProtocolType)),
				And(wildcard, HaveField("Port", BeEquivalentTo(443)), HaveField("TLS.CertificateRefs", ConsistOf(HaveField("Name", BeEquivalentTo("eu-tls")))))))
			r.unchanged(r.settle)

			r.publish("[]")
			r.Expect(r.gateway()).To(BeNil())
			r.Expect(r.cloud.Inventory()).To(BeComparableTo(before))
		})
	}
}

func TestAGatewayChangesScopeOnGCP(t *testing.T) {
	options := inprocess.Options{Cloud: inprocess.GCP(gcpsim.Options{}), Operators: openShiftGateways.standIns}
	inprocess.Run(t, options, func(t *testing.T, c *inprocess.Cluster) {
		r := &rig{WithT: NewWithT(t), t: t, ctx: t.Context(), server: c, cluster: c.World.Cluster}
		r.addSecret("store-tls")
		before := c.Cloud.Inventory()
		for _, scope := range []string{"internal", "external", "internal"} {
			r.publish(store("listening: " + scope))
			r.Expect(c.Cloud.Reach(insider, "www.store."+inprocess.Domain, 443).Reached).To(BeTrue())
			r.Expect(c.IsExposed("openshift-ingress/" + openShiftGateways.service())).To(Equal(scope == "external"))
		}
		r.publish("[]")
		r.Expect(c.Cloud.Inventory()).To(BeComparableTo(before))
	})
}

func TestOnlyTheIngressOperatorWritesItsGatewaysRecords(t *testing.T) {
	openShiftGateways.run(t, func(r *rig) {
		r.Expect(r.cloud.Calls().AddRule(sim.Rule{Operation: "route53:*", Fault: sim.Deny})).To(Succeed())
		r.server.SetDown(operators.IngressOperator)
		r.accepted(store(""))
		inprocess.Sleep(10 * time.Minute)
		r.Expect(r.endpoint("store").Message).To(ContainSubstring("*.store.demo.example.com to lead to the Gateway"))
		r.server.SetDown(0)
		r.settle()
		r.Expect(r.reachStore()).To(Equal(toAll))
		r.Expect(r.cloud.Calls().Writes()).To(BeEmpty())
	})
}

func TestAnInternalGatewayIsNeverPublic(t *testing.T) {
	for _, h := range gatewayHosts {
		h.run(t, func(r *rig) {
			r.never(func() bool { return r.public(h.service()) }, "the Gateway was public")
			r.publish(store("listening: internal"))
			for _, harm := range []func(){
				func() { r.Expect(r.cluster.Delete(r.ctx, r.service(h.service()))).To(Succeed()) },
				func() { r.Expect(r.cluster.Delete(r.ctx, r.gateway())).To(Succeed()) },
				func() { r.editGateway(func(g *gatewayv1.Gateway) { g.Spec.Infrastructure = nil }) },
				func() { r.editGateway(func(g *gatewayv1.Gateway) { g.Spec.Listeners = g.Spec.Listeners[:1] }) },
			} {
				harm()
				inprocess.Sleep(10 * time.Minute)
				r.settle()
				r.Expect(r.reachStore()).To(Equal(toInsiders))
			}
		})
	}
}

func TestAnAnnotationAloneDoesNotMakeAGatewayPrivate(t *testing.T) {
	h := openShiftGateways
	h.run(t, func(r *rig) {
		r.publish(store(""))
		r.server.StopRepair()
		r.editGateway(func(g *gatewayv1.Gateway) {
			g.Spec.Infrastructure.Annotations["service.beta.kubernetes.io/aws-load-balancer-internal"] = "true"
		})
		inprocess.Sleep(time.Minute)
		r.Expect(r.public(h.service())).To(BeTrue())
		r.accepted(store("listening: internal"))
		r.Expect(r.public(h.service())).To(BeFalse())
	})
}

const dropsAnnotations = "does not pass spec.infrastructure.annotations on"

func TestIstioThatDropsAnnotationsIsFoundOutBeforeAnyBalancer(t *testing.T) {
	h := openShiftGateways.dropping()
	h.run(t, func(r *rig) {
		others := len(r.balancers())
		r.never(func() bool { return len(r.balancers()) > others || r.admitsRoutes() }, "the Gateway had a balancer or routes")
		for _, fields := range []string{"listening: internal", onlyFriends, ""} {
			r.Expect(r.apply(store(fields))).To(inprocess.Answer(400, dropsAnnotations, "nothing has changed"))
			r.Expect(r.gateway()).To(BeNil())
		}

		// An answer that comes after the write shows in status.
		r.server.SetDown(operators.GatewayController)
		r.accepted(store("listening: internal"))
		r.server.SetDown(0)
		inprocess.Sleep(10 * time.Minute)
		r.Expect(r.endpoint("store")).To(And(HaveField("State", v1alpha1.EndpointFailed), HaveField("Message", ContainSubstring(dropsAnnotations))))
	})
}

func TestAClassThatBreaksItsWordLosesItsGatewayForGood(t *testing.T) {
	h := genericGateways.dropping()
	for _, fields := range []string{"listening: internal", onlyFriends} {
		h.run(t, func(r *rig) {
			r.never(r.admitsRoutes, "the Gateway admitted routes")
			r.Expect(r.accepted(store(fields))).To(ContainElement(ContainSubstring("is taken at its word")))
			r.Expect(r.gateway()).To(BeNil())
			r.Expect(r.public(h.service())).To(BeFalse())
			r.unchanged(func() { inprocess.Sleep(10 * time.Minute) })
			r.Expect(r.endpoint("store")).To(And(HaveField("State", v1alpha1.EndpointFailed), HaveField("Message", ContainSubstring(dropsAnnotations))))
		})
	}
}

func TestAGatewayWhoseBalancerCannotBeSeenIsDeleted(t *testing.T) {
	genericGateways.run(t, func(r *rig) {
		r.server.SetDown(operators.GatewayController)
		r.accepted(store("listening: internal"))
		gateway := r.gateway()
		gateway.Status.Addresses = []gatewayv1.GatewayStatusAddress{{Value: "203.0.113.5"}}
		r.Expect(r.cluster.Status().Update(r.ctx, gateway)).To(Succeed())
		inprocess.Sleep(time.Minute)
		r.Expect(r.gateway()).To(BeNil())
		r.Expect(r.endpoint("store").Message).To(ContainSubstring(dropsAnnotations))
	})
}

func TestAClassThatDeclaresNothingMustShowThatItPassesAnnotationsOn(t *testing.T) {
	genericGateways.run(t, func(r *rig) {
		r.addClass("quiet", "example.com/gateway-controller")
		for _, fields := range []string{"listening: internal", onlyFriends} {
			r.unchanged(func() { r.refused(store("gatewayClassName: quiet, "+fields), "status.supportedFeatures") })
		}
		r.publish(store("gatewayClassName: quiet"))
		r.publish(store("gatewayClassName: quiet, listening: internal"))
		r.Expect(r.reachStore()).To(Equal(toInsiders))
	})
}

func TestChoosingAGatewayClass(t *testing.T) {
	run(t, "no API", current, func(r *rig) {
		r.publish(`[{dnsName: "*.store"}]`)
		r.unchanged(func() { r.refused(store(""), "needs the Gateway API") })
	})
	openShiftGateways.run(t, func(r *rig) {
		r.publish(store(""))
		others := len(r.balancers())
		r.addClass("second", "istio.io/gateway-controller")
		r.addClass("with.dot", "istio.io/gateway-controller")
		r.unchanged(r.settle)
		r.unchanged(func() {
			r.refused(store("gatewayClassName: third"), "third, which does not exist")
			r.refused(store("gatewayClassName: with.dot"), "cannot name Istio's Service")
			r.refused(strings.Replace(store(""), "*.store", "*.other", 1), "several classes: openshift-default, second")
		})
		r.publish(store("gatewayClassName: second"))
		r.Expect(r.cloud.Reach(stranger, "x.store."+inprocess.Domain, 443).Backend).To(Equal("openshift-ingress/store-second"))
		r.Expect(r.balancers()).To(HaveLen(others))
	})
}

func TestAGatewayClosesWithoutItsClass(t *testing.T) {
	h := istioGateways
	h.run(t, func(r *rig) {
		r.publish(store(""))
		r.Expect(r.cluster.Delete(r.ctx, &gatewayv1.GatewayClass{ObjectMeta: metav1.ObjectMeta{Name: h.class}})).To(Succeed())
		r.unchanged(func() { r.refused(store("listening: internal"), "the cluster has none") })
		r.Expect(r.server.Apply(inprocess.Lockdown("inc-1")).Err).NotTo(HaveOccurred())
		r.Expect(r.public(h.service())).To(BeFalse())
		r.addClass(h.class, "istio.io/gateway-controller")
		r.server.WaitReady(inprocess.Lockdown("inc-1"))
		r.Expect(r.reachStore()).To(Equal(toInsiders))
	})
}

func TestAGatewayTakesNothingThatIsNotOurs(t *testing.T) {
	for _, h := range []gatewayHost{openShiftGateways, istioGateways} {
		h.run(t, func(r *rig) {
			theirs := awssim.Record{Name: "*.store.demo.example.com", Type: "A", TTL: 60, Values: []string{"198.51.100.9"}}
			r.Expect(r.cloud.Console().SetRecord(awssim.PublicZone, theirs)).To(Succeed())
			r.unchanged(func() { r.refused(store(""), "that record is not ours") })
			r.Expect(r.cloud.Console().DeleteRecord(awssim.PublicZone, theirs.Name)).To(Succeed())

			r.publish(store(""))
			r.editGateway(func(g *gatewayv1.Gateway) { g.Annotations = nil })
			r.unchanged(func() { r.refused(store("listening: internal"), "belongs to someone else") })
			r.Expect(r.server.Apply(inprocess.Lockdown("inc-1")).Err).NotTo(HaveOccurred())
			inprocess.Sleep(10 * time.Minute)
			r.Expect(r.public(h.service())).To(BeTrue())
		})
	}
	openShiftGateways.run(t, func(r *rig) {
		r.refused(strings.Replace(store(""), "*.store", "*.apps", 1), "from OpenShift's default router")
		r.refused(strings.Replace(store("default: true"), "*.store", "*.apps", 1), "is OpenShift's router")
	})
}

func TestAGatewayIsNotReadyWithoutItsCertificateOrAllowList(t *testing.T) {
	h := istioGateways
	run(t, "", h.standIns, func(r *rig) {
		r.Expect(r.accepted(store(onlyFriends))).To(ContainElement(ContainSubstring("serves no HTTPS")))
		inprocess.Sleep(10 * time.Minute)
		r.Expect(r.endpoint("store").Message).To(ContainSubstring("the certificate Secret"))
		r.addSecret("store-tls")
		r.settle()

		r.server.SetDown(operators.GatewayController)
		r.addSecret("new-tls")
		r.accepted(strings.Replace(store(onlyFriends), "store-tls", "new-tls", 1))
		inprocess.Sleep(10 * time.Minute)
		r.Expect(r.endpoint("store").Message).To(ContainSubstring("to be programmed"))
		r.server.SetDown(0)
		r.settle()

		service := r.service(h.service())
		service.Spec.LoadBalancerSourceRanges = []string{"0.0.0.0/0"}
		r.Expect(r.cluster.Update(r.ctx, service)).To(Succeed())
		inprocess.Sleep(10 * time.Minute)
		r.Expect(r.endpoint("store")).To(And(HaveField("State", v1alpha1.EndpointFailed), HaveField("Message", ContainSubstring("of its own"))))
	})
}

func TestARouterMovesToAGatewayAndBack(t *testing.T) {
	for _, version := range []string{"4.18.0", "4.19.0"} {
		h := gatewayHost{version, operators.Options{OpenShiftVersion: version, Gateway: operators.GatewayIstio, NGINX: operators.NGINXHelm}}
		h.run(t, func(r *rig) {
			r.never(func() bool {
				return len(slices.DeleteFunc(r.balancers(), func(b string) bool { return !strings.Contains(b, "internet-facing") })) > 1
			}, "more than the default router was public")
			for _, controller := range []string{"OpenShift", "NGINX"} {
				other := `[{dnsName: "*.store", listening: internal, controller: ` + controller + `}]`
				r.publish(other)
				before := r.cloud.Inventory()
				r.publish(store("listening: internal"))
				r.Expect(r.cloud.Reach(insider, "x.store."+inprocess.Domain, 443)).To(And(HaveField("Reached", true),
					HaveField("Backend", "openshift-ingress/store-"+string(r.gateway().Spec.GatewayClassName))))
				r.Expect(r.balancers()).To(HaveLen(2))
				r.publish(other)
				r.Expect(r.gateway()).To(BeNil())
				r.Expect(r.cloud.Inventory()).To(BeComparableTo(before))
			}
		})
	}
}

// customize sets what no entry has a field for.
func customize(g *gatewayv1.Gateway) {
	g.Labels = map[string]string{"team": "shop"}
	g.Spec.Infrastructure.Annotations["example.com/theirs"] = "kept"
	g.Spec.Listeners[0].AllowedRoutes.Namespaces.From = new(gatewayv1.NamespacesFromSame)
	g.Spec.Listeners[1].AllowedRoutes.Namespaces = &gatewayv1.RouteNamespaces{
		From: new(gatewayv1.NamespacesFromSelector), Selector: &metav1.LabelSelector{MatchLabels: g.Labels},
	}
}

func TestALockdownClosesAGatewayAndPutsItBack(t *testing.T) {
	for name, release := range map[string]func(*rig){
		"listed": func(*rig) {},
		"paused": func(r *rig) {
			r.annotations = map[string]string{v1alpha1.AnnotationPaused: "true"}
			r.accepted(store("type: NLB"))
		},
		"unlisted": func(r *rig) { r.Expect(r.server.Delete(inprocess.Strategy("")).Err).NotTo(HaveOccurred()) },
	} {
		for _, h := range gatewayHosts {
			t.Run(name, func(t *testing.T) {
				h.run(t, func(r *rig) {
					r.publish(store("type: NLB"))
					r.editGateway(customize)
					r.settle()
					release(r)
					before, inventory, incident := r.gateway(), r.cloud.Inventory(), inprocess.Lockdown("inc-1")

					r.Expect(r.server.Apply(incident).Err).NotTo(HaveOccurred())
					r.Expect(r.public(h.service())).To(BeFalse())
					r.Expect(r.server.WaitReady(incident).Observed().Endpoints).To(ContainElement(HaveField("Name", "ingress/store")))
					inprocess.Sleep(5 * time.Minute)
					r.Expect(r.reachStore()).To(Equal(toInsiders))
					r.Expect(r.gateway().Spec.Listeners).To(Equal(before.Spec.Listeners))

					r.Expect(r.server.Delete(incident).Err).NotTo(HaveOccurred())
					inprocess.Sleep(10 * time.Minute)
					r.Expect(r.reachStore()).To(Equal(toAll))
					r.Expect(r.gateway()).To(And(HaveField("Spec", before.Spec), HaveField("Labels", before.Labels), HaveField("Annotations", before.Annotations)))
					r.Expect(r.cloud.Inventory()).To(HaveLen(len(inventory)))
				})
			})
		}
	}
}

func TestAnUnlistedGatewayCountsUntilItsPublicBalancerHasGone(t *testing.T) {
	h := istioGateways
	h.run(t, func(r *rig) {
		r.publish(store(""))
		r.Expect(r.server.Delete(inprocess.Strategy("")).Err).NotTo(HaveOccurred())
		r.server.SetDown(operators.CloudController)
		incident := inprocess.Lockdown("inc-1")
		r.Expect(r.server.Apply(incident).Err).NotTo(HaveOccurred())
		inprocess.Sleep(5 * time.Minute)
		r.Expect(r.gateway()).To(BeNil())
		r.Expect(r.server.Get(incident)).NotTo(Satisfy(inprocess.IsReady))

		r.server.SetDown(0)
		inprocess.Sleep(10 * time.Minute)
		r.Expect(r.reachStore()).To(Equal(toInsiders))

		// What its owner changes meanwhile may not be meant for the public.
		r.editGateway(customize)
		r.Expect(r.server.Delete(incident)).To(inprocess.Answer(200, "stays private, because its spec was changed"))
		inprocess.Sleep(10 * time.Minute)
		r.Expect(r.reachStore()).To(Equal(toInsiders))
	})
}

func TestAReplacedGatewayKeepsSomeoneElsesAllowList(t *testing.T) {
	h := istioGateways
	h.run(t, func(r *rig) {
		r.publish(store(""))
		service := r.service(h.service())
		service.Spec.LoadBalancerSourceRanges = []string{"192.0.2.0/24"}
		r.Expect(r.cluster.Update(r.ctx, service)).To(Succeed())
		inprocess.Sleep(time.Minute)
		r.publish(store("type: NLB"))
		r.Expect(r.reachStore()).To(Equal(toFriends))

		r.publish(store("type: NLB, " + onlyFriends))
		r.publish(store(""))
		r.Expect(r.reachStore()).To(Equal(toFriends))

		r.publish(store("allowedCIDRBlocks: [192.0.0.0/16]"))
		r.publish(store(""))
		r.Expect(r.reachStore()).To(Equal(toAll))
	})
}

func TestAServiceThatOnlyBorrowsAGatewaysLabelIsIgnored(t *testing.T) {
	istioGateways.run(t, func(r *rig) {
		r.publish(store(""))
		r.Expect(r.cluster.Create(r.ctx, &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: "openshift-ingress", Name: "metrics", Labels: map[string]string{gatewayv1.GatewayNameLabelKey: "store"}},
		})).To(Succeed())
		r.publish(store("listening: internal"))
		r.Expect(r.reachStore()).To(Equal(toInsiders))
	})
}

func TestNeitherDNSNorAClassHoldsUpAGatewaysEmergency(t *testing.T) {
	h := istioGateways
	h.run(t, func(r *rig) {
		r.publish(store("allowedCIDRBlocks: [192.0.0.0/16]"))
		r.annotations = map[string]string{v1alpha1.AnnotationHold: "incident"}
		r.Expect(r.cluster.Delete(r.ctx, &gatewayv1.GatewayClass{ObjectMeta: metav1.ObjectMeta{Name: h.class}})).To(Succeed())
		r.accepted(store("type: NLB, " + onlyFriends))
		r.Expect(r.gateway().Spec.Infrastructure.Annotations).To(ContainElement(BeEquivalentTo("192.0.2.0/24")))

		r.Expect(r.cloud.Calls().AddRule(sim.Rule{Operation: "route53:*", Fault: sim.Unavailable})).To(Succeed())
		r.accepted("[]")
		r.Expect(r.gateway()).To(BeNil())
		r.cloud.Calls().ClearRules()
		inprocess.Sleep(5 * time.Minute)
		r.Expect(r.cloud.Inventory()).NotTo(HaveKey(ContainSubstring("store")))
	})
}
