package ingress_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	configv1 "github.com/openshift/api/config/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

const (
	publicDefault  = "[{default: true}]"
	privateDefault = "[{default: true, listening: internal}]"
	idleTimeoutKey = "service.beta.kubernetes.io/aws-load-balancer-connection-idle-timeout"
)

var current = release("4.18")

func release(version string) operators.Options {
	return operators.Options{OpenShiftVersion: version + ".0"}
}

func TestEveryReleaseChangesScopeAndTypeWithoutALeak(t *testing.T) {
	for _, version := range []string{"4.9", "4.10", "4.11", "4.12", "4.13", "4.21", "4.22"} {
		run(t, version, release(version), func(r *rig) {
			r.edit(r.router("default"), func(ic *operatorv1.IngressController) {
				ic.Labels, ic.Annotations, ic.Spec.Replicas = map[string]string{"team": "web"}, map[string]string{"note": "mine"}, new(int32(5))
			})
			r.publish(publicDefault)
			r.Expect(r.service("router-default").Annotations).To(HaveKeyWithValue(idleTimeoutKey, "1800"))
			for _, next := range []struct{ fields, balancer string }{
				{"listening: internal", "classic internal"}, {"listening: internal, type: NLB", "network internal"},
				{"listening: external", "classic internet-facing"}, {"type: NLB", "network internet-facing"},
			} {
				list := "[{default: true, " + next.fields + "}]"
				r.Expect(r.plan(list)).To(ContainElement(ContainSubstring("interrupts its traffic")))
				r.publish(list)
				r.Expect(r.balancers()).To(ConsistOf(HavePrefix(next.balancer)), list)
				r.Expect(r.reaches(stranger, "apps")).To(Equal(!strings.Contains(next.fields, "internal")))
				r.Expect(r.reaches(insider, "apps")).To(BeTrue())
			}
			ic := r.router("default")
			r.Expect(ic.Labels).To(HaveKeyWithValue("team", "web"))
			r.Expect(ic.Annotations).To(And(HaveKeyWithValue("note", "mine"), HaveKeyWithValue("Owner", "cloud-ingress-operator")))
			r.Expect(ic.Spec.Replicas).To(HaveValue(BeEquivalentTo(5)))
		})
	}
}

func TestASecondRouterComesAndGoes(t *testing.T) {
	run(t, "", current, func(r *rig) {
		before := r.cloud.Inventory()
		r.addSecret("shop-tls")
		r.publish(`[{dnsName: "*.shop", certificate: {name: shop-tls}, routeSelector: {matchLabels: {a: b}, matchExpressions: [{key: c, operator: Exists}]}}]`)
		ic := r.router("shop")
		r.Expect(ic.Annotations).To(HaveKey("ingress.operator.openshift.io/auto-delete-load-balancer"))
		r.Expect(ic.Spec.NodePlacement.NodeSelector.MatchLabels).To(HaveKey("node-role.kubernetes.io/infra"))
		r.Expect(ic.Spec.NodePlacement.Tolerations).To(ConsistOf(HaveField("Effect", corev1.TaintEffectNoSchedule)))
		r.Expect(metav1.FormatLabelSelector(ic.Spec.RouteSelector)).To(Equal("a=b,c"))
		r.Expect(r.reaches(stranger, "shop")).To(BeTrue())
		r.Expect(r.endpoint("shop").Address).To(Equal(r.service("router-shop").Status.LoadBalancer.Ingress[0].Hostname))

		service := r.service("router-shop").UID
		r.publish(`[{dnsName: "*.shop"}]`)
		r.Expect(r.router("shop").Spec).To(And(HaveField("DefaultCertificate", BeNil()), HaveField("RouteSelector", BeNil())))
		r.Expect(r.service("router-shop").UID).To(Equal(service))

		r.publish(`[{dnsName: shop.eu.demo.example.com}]`)
		r.Expect([]bool{r.reaches(stranger, "shop"), r.reaches(stranger, "shop.eu")}).To(Equal([]bool{false, true}))

		r.publish("[]")
		r.Expect(r.cloud.Inventory()).To(BeComparableTo(before))
	})
}

func TestADefaultThatOpenShiftRecreatesIsNeverPublic(t *testing.T) {
	eager := current
	eager.DefaultRouterInterval = time.Millisecond
	run(t, "", eager, func(r *rig) {
		r.publish("[{default: true, listening: internal, dnsName: a.demo.example.com}]")
		r.edit(r.router("default"), func(ic *operatorv1.IngressController) { ic.Spec.Replicas = new(int32(5)) })
		r.never(func() bool { return r.public("router-default") }, "the default router was public")
		// The server cannot create its successor, so OpenShift wins the race.
		r.calls.Intercept(func(call sim.Call) sim.Fault {
			if call.Write && call.Operation == "CreateIngressController" {
				return sim.Unavailable
			}
			return sim.NoFault
		})
		r.accepted(privateDefault)
		time.Sleep(5 * time.Minute)
		r.calls.Intercept(nil)
		r.settle()
		r.Expect(r.router("default").Spec.Replicas).To(HaveValue(BeEquivalentTo(5)))
		r.Expect(r.reaches(insider, "apps")).To(BeTrue())
	})
}

func TestSomeoneElsesRouterIsLeftAlone(t *testing.T) {
	run(t, "", current, func(r *rig) {
		theirs := &operatorv1.IngressController{Spec: operatorv1.IngressControllerSpec{Domain: "shop.demo.example.com"}}
		theirs.Namespace, theirs.Name = "openshift-ingress-operator", "theirs"
		r.Expect(r.cluster.Create(r.ctx, theirs)).To(Succeed())
		r.unchanged(func() {
			r.refused(`[{dnsName: "*.theirs", listening: internal}]`, "belongs to someone else")
			r.refused(`[{dnsName: "*.shop"}]`, "the router theirs already serves")
			r.refused(`[{dnsName: "*.apps"}]`, "set default: true")
			r.refused(`[{default: true, dnsName: apps.notdemo.example.com}]`, "must be on the cluster's domain")
		})

		r.publish(`[{dnsName: "*.ours"}]`)
		r.edit(r.router("ours"), func(ic *operatorv1.IngressController) { delete(ic.Annotations, "Owner") })
		r.unchanged(func() { r.publish("[]") })
	})
}

func TestARefusedWriteLeavesNoTrace(t *testing.T) {
	for _, fields := range []string{"certificate: {name: x}", "allowedCIDRBlocks: [10.0.0.0/8]"} {
		refuseLate(t, `[{default: true, listening: internal, `+fields+`}, {dnsName: "*.a"}, {dnsName: "*.b"}]`)
	}
}

// refuseLate fails the creation of the router b, when the routers before it have been changed.
func refuseLate(t *testing.T, list string) {
	for name, prepare := range map[string]func(*rig){
		"not adopted": func(*rig) {},
		"claimed":     func(r *rig) { r.publish(publicDefault) },
		"ours but not claimed": func(r *rig) {
			r.edit(r.router("default"), func(ic *operatorv1.IngressController) {
				ic.Annotations, ic.Spec.DefaultCertificate = map[string]string{"Owner": "cloud-ingress-operator"}, &corev1.LocalObjectReference{Name: "old"}
			})
		},
	} {
		run(t, name, current, func(r *rig) {
			prepare(r)
			before, inventory := r.router("default"), r.cloud.Inventory()
			r.calls.Intercept(func(call sim.Call) sim.Fault {
				if call.Write && call.Operation == "CreateIngressController" && strings.HasSuffix(call.Resource, "/b") {
					return sim.Refuse
				}
				return sim.NoFault
			})
			r.refused(list, "create the external router b")
			time.Sleep(5 * time.Minute)
			r.Expect(r.router("default")).To(And(HaveField("Annotations", Equal(before.Annotations)), HaveField("Spec", BeComparableTo(before.Spec))))
			r.Expect(r.cloud.Inventory()).To(BeComparableTo(inventory))
		})
	}
}

func TestALateCertificateIsAWait(t *testing.T) {
	run(t, "", current, func(r *rig) {
		r.Expect(r.accepted("[{default: true, certificate: {name: late}}]")).To(ContainElement(ContainSubstring("openshift-ingress/late does not exist yet")))
		time.Sleep(10 * time.Minute)
		r.Expect(r.endpoint("default")).To(And(HaveField("State", v1alpha1.EndpointPending), HaveField("Message", ContainSubstring("certificate"))))
		r.addSecret("late")
		r.settle()
	})
}

func TestStatusFollowsTheServiceAndTheRecord(t *testing.T) {
	run(t, "", current, func(r *rig) {
		r.publish(publicDefault)
		lingering := r.service("router-default")
		lingering.Finalizers = append(lingering.Finalizers, "example.com/slow")
		r.Expect(r.cluster.Update(r.ctx, lingering)).To(Succeed())
		r.accepted(privateDefault)
		time.Sleep(5 * time.Minute)
		r.Expect(r.router("default").Status.EndpointPublishingStrategy.LoadBalancer.Scope).To(Equal(operatorv1.InternalLoadBalancer))
		r.Expect(r.endpoint("default")).To(And(HaveField("State", v1alpha1.EndpointPending), HaveField("Scope", BeEmpty())))

		var dns configv1.DNS
		r.Expect(r.cluster.Get(r.ctx, client.ObjectKey{Name: "cluster"}, &dns)).To(Succeed())
		dns.Spec.PublicZone.ID = "ZGONE"
		r.Expect(r.cluster.Update(r.ctx, &dns)).To(Succeed())
		lingering = r.service("router-default")
		lingering.Finalizers = nil
		r.Expect(r.cluster.Update(r.ctx, lingering)).To(Succeed())
		time.Sleep(5 * time.Minute)
		r.Expect(r.endpoint("default")).To(And(HaveField("Scope", v1alpha1.Internal),
			HaveField("State", v1alpha1.EndpointFailed), HaveField("Message", ContainSubstring("cannot write the record"))))
	})
}

func TestAllowListsAreSetClearedAndKept(t *testing.T) {
	const guarded = "[{default: true, allowedCIDRBlocks: [192.0.2.0/24]}]"
	run(t, "ours", current, func(r *rig) {
		r.publish(guarded)
		r.Expect([]bool{r.reaches(friend, "apps"), r.reaches(stranger, "apps")}).To(Equal([]bool{true, false}))
		r.Expect(r.endpoint("default").AllowedCIDRBlocks).To(ConsistOf("192.0.2.0/24"))
		r.publish(publicDefault)
		r.Expect(r.reaches(stranger, "apps")).To(BeTrue())
	})
	run(t, "someone else's", current, func(r *rig) {
		service := r.service("router-default")
		service.Spec.LoadBalancerSourceRanges = []string{"198.51.100.0/24"}
		r.Expect(r.cluster.Update(r.ctx, service)).To(Succeed())
		time.Sleep(time.Second)
		r.never(func() bool { return r.reaches(stranger, "apps") }, "a stranger got in")
		r.Expect(r.accepted(publicDefault)).To(ContainElement(ContainSubstring("not set through this API: 198.51.100.0/24")))
		for _, list := range []string{"[{default: true, type: NLB}]", guarded, publicDefault} {
			r.publish(list)
		}
		r.Expect(r.reaches(sim.Client{IP: netip.MustParseAddr("198.51.100.1")}, "apps")).To(BeTrue())
		r.Expect(r.reaches(friend, "apps")).To(BeFalse())
	})
}

func TestAFailingCloudControllerShowsAndCanBeCorrected(t *testing.T) {
	run(t, "", current, func(r *rig) {
		var ranges []string
		for i := range 21 {
			ranges = append(ranges, fmt.Sprintf("192.0.2.%d", i))
		}
		r.Expect(r.accepted("[{default: true, allowedCIDRBlocks: [" + strings.Join(ranges, ",") + "]}]")).To(ContainElement(ContainSubstring("quota")))
		time.Sleep(5 * time.Minute)
		r.Expect(r.endpoint("default")).To(And(HaveField("State", v1alpha1.EndpointFailed), HaveField("Message", ContainSubstring("RulesPerSecurityGroupLimitExceeded"))))
		r.publish("[{default: true, allowedCIDRBlocks: [192.0.2.0/24]}]")
	})
}

func TestNothingWiderIsEverPublic(t *testing.T) {
	const narrow = "[{default: true, allowedCIDRBlocks: [192.0.2.0/24], routeSelector: {matchLabels: {open: all}}}]"
	for _, private := range []string{privateDefault, "[{default: true, listening: internal, type: NLB}]"} {
		run(t, private, current, func(r *rig) {
			r.publish(narrow)
			r.never(func() bool {
				return r.public("router-default") && (r.router("default").Spec.RouteSelector == nil || len(r.service("router-default").Spec.LoadBalancerSourceRanges) == 0)
			}, "every Route, or every client, was admitted while the router was public")
			r.publish(private)
			r.Expect(r.router("default").Spec.RouteSelector).To(BeNil())
			r.Expect(r.reaches(insider, "apps")).To(BeTrue())
			r.publish(narrow)
		})
	}
}

func TestHandingTheDefaultBack(t *testing.T) {
	for _, label := range []string{v1alpha1.LabelLegacyIngressSupport, v1alpha1.LabelLegacyIngressSupportPrefixed} {
		run(t, "across the upgrade", release("4.12"), func(r *rig) {
			const both = `[{default: true, listening: internal}, {dnsName: "*.a"%s}]`
			r.labels = map[string]string{label: "false"}
			r.refused(fmt.Sprintf(both, ""), "cannot be added")
			r.labels = nil
			r.publish(fmt.Sprintf(both, ""))
			r.labels = map[string]string{label: "false"}
			r.publish(fmt.Sprintf(both, ", listening: internal"))
			r.Expect(r.reaches(stranger, "a")).To(BeFalse())
			r.refused(`[{default: true}, {dnsName: "*.b"}]`, "cannot be added")
			r.Expect(r.router("default").Annotations).To(HaveKey("Owner"))

			inventory := r.cloud.Inventory()
			r.Expect(operators.SetVersion(r.ctx, r.cluster, "4.13.0")).To(Succeed())
			time.Sleep(5 * time.Minute)
			r.Expect(r.router("default").Annotations).NotTo(HaveKey("Owner"))
			r.unchanged(func() { r.publish(publicDefault) })
			r.Expect(r.cloud.Inventory()).To(BeComparableTo(inventory))
		})
	}
	run(t, "by an empty list", current, func(r *rig) {
		r.publish(privateDefault)
		uid := r.router("default").UID
		r.publish("[]")
		r.Expect(r.router("default")).To(And(HaveField("UID", uid), HaveField("Annotations", Not(HaveKey("Owner")))))
		r.Expect([]bool{r.reaches(insider, "apps"), r.reaches(stranger, "apps")}).To(Equal([]bool{true, false}))
	})
}

func TestRepairMendsARouter(t *testing.T) {
	run(t, "", current, func(r *rig) {
		r.publish(`[{default: true, listening: internal}, {dnsName: "*.a"}]`)
		r.edit(r.router("default"), func(ic *operatorv1.IngressController) {
			ic.Spec.EndpointPublishingStrategy.LoadBalancer.Scope = operatorv1.ExternalLoadBalancer
		})
		r.Expect(r.cluster.Delete(r.ctx, r.router("a"))).To(Succeed())
		time.Sleep(5 * time.Minute)
		r.Expect([]bool{r.reaches(insider, "apps"), r.reaches(stranger, "apps"), r.reaches(stranger, "a")}).To(Equal([]bool{true, false, true}))
	})
}

func TestAnEmergencyCloseNeedsOnlyTheRouterAndItsService(t *testing.T) {
	run(t, "", current, func(r *rig) {
		r.publish(publicDefault)
		for _, operation := range []string{"GetSecret", "GetDNSRecord", "ListEvent", "ListIngressController"} {
			r.fail(operation, sim.Deny)
		}
		r.annotations = map[string]string{v1alpha1.AnnotationHold: "incident"}
		r.accepted("[{default: true, listening: internal, certificate: {name: x}}]")
		r.Expect(r.public("router-default")).To(BeFalse())
	})
}

// A replacement is stopped at each of its writes in turn, and the next spec wants something else.
func TestAnInterruptedReplacementEndsWellWhateverComesNext(t *testing.T) {
	for name, target := range map[string]string{
		"type":   "[{default: true, listening: internal, type: NLB}]",
		"domain": "[{default: true, listening: internal, dnsName: a.demo.example.com}]",
	} {
		for _, next := range []string{target, privateDefault, "[]"} {
			for allowed, stopped := 0, true; stopped && !t.Failed(); allowed++ {
				stopped = false
				run(t, fmt.Sprint(name, " after ", allowed, " to ", next), current, func(r *rig) {
					r.publish(privateDefault)
					r.never(func() bool { return r.public("router-default") }, "the default router was public")
					resume := r.stopRouterWritesAfter(allowed)
					r.accepted(target)
					time.Sleep(2 * time.Minute)
					stopped = resume()
					r.publish(next)
					r.Expect(r.service("router-default").Finalizers).To(HaveLen(1))
					r.Expect(r.balancers()).To(ConsistOf(ContainSubstring(" internal ")))
				})
			}
		}
	}
}
