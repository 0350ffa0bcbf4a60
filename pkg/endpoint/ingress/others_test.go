package ingress_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/awssim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	"github.com/cloud-ingress/apiserver/test/inprocess"
)

// These have restrictions that someone else has set, which no narrowing write may cost.

func (r *rig) restrictService(name string) {
	service := r.service(name)
	service.Spec.LoadBalancerSourceRanges = []string{inprocess.AdminRange}
	r.Expect(r.cluster.Update(r.ctx, service)).To(Succeed())
	time.Sleep(2 * time.Minute)
}

func (r *rig) admitsOnlyFriends(router string) {
	r.t.Helper()
	r.Expect([]bool{r.reaches(friend, router), r.reaches(stranger, router)}).To(Equal([]bool{true, false}))
}

func TestSomeoneElsesSelectorReturnsWhenANarrowerOneIsDropped(t *testing.T) {
	for ours, afterwards := range map[string]string{"{by: hive}": "by=hive", "{by: hive, a: b}": "by=hive", "{a: b}": "<none>"} {
		run(t, ours, current, func(r *rig) {
			r.publish(publicDefault)
			r.setByHive()
			r.publish("[{default: true, routeSelector: {matchLabels: " + ours + "}}]")
			r.fail("UpdateStoredObject", sim.Refuse)
			r.refused(publicDefault, "could not be stored")
			r.calls.ClearRules()
			r.publish(publicDefault)
			r.Expect(metav1.FormatLabelSelector(r.router("default").Spec.RouteSelector)).To(Equal(afterwards))
			r.publish(shardedDefault)
			r.publish(publicDefault)
			r.Expect(r.router("default").Spec.RouteSelector).To(BeNil())
		})
	}
}

var unlistings = map[string]func(*rig){
	"its object was deleted": func(r *rig) { r.Expect(r.server.Delete(inprocess.Strategy("")).Err).To(Succeed()) },
	"it was handed back":     func(r *rig) { r.publish("[]") },
}

func TestAnEmergencyThatListsARouterKeepsItsList(t *testing.T) {
	for name, unlist := range unlistings {
		run(t, name, current, func(r *rig) {
			r.publish("[{default: true, allowedCIDRBlocks: [" + inprocess.AdminRange + "]}]")
			unlist(r)
			r.hold()
			r.Expect(r.accepted(privateDefault)).To(ContainElement(ContainSubstring("keeps the allow-list")))
			r.settle()
			r.Expect(r.reaches(insider, "apps")).To(BeFalse())
			r.refused("[{default: true, listening: internal, allowedCIDRBlocks: [0.0.0.0/0]}]", "would let in")

			r.annotations = nil
			r.publish(privateDefault)
			r.publish(publicDefault)
			r.admitsOnlyFriends("apps")
			r.publish("[{default: true, allowedCIDRBlocks: [0.0.0.0/0]}]")
			r.publish(publicDefault)
			r.Expect(r.reaches(stranger, "apps")).To(BeTrue())
		})
	}
}

func TestAnOldReleaseDoesNotLoseAPublicRoutersList(t *testing.T) {
	run(t, "", release("4.11"), func(r *rig) {
		r.publish(publicDefault)
		r.restrictService("router-default")
		r.refused("[{default: true, type: NLB}]", "would lose the allow-list")
		r.admitsOnlyFriends("apps")
	})
}

func TestNGINXKeepsAndGuardsAListInAnAnnotation(t *testing.T) {
	const key = corev1.AnnotationLoadBalancerSourceRangesKey
	runNGINX(t, "4.18.0", func(r *rig, f flavour) {
		r.publish(tools("listening: external"))
		if f.operator == operators.NGINXHelm {
			object := f.object(r)
			r.Expect(unstructured.SetNestedField(object.Object, inprocess.AdminRange,
				"spec", "controller", "service", "annotations", key)).To(Succeed())
			r.Expect(r.cluster.Update(r.ctx, object)).To(Succeed())
		} else {
			service := r.service(f.service)
			service.Annotations[key] = inprocess.AdminRange
			r.Expect(r.cluster.Update(r.ctx, service)).To(Succeed())
		}
		time.Sleep(2 * time.Minute)
		r.never(func() bool { return r.reaches(stranger, "tools") }, "a stranger got in")
		r.never(func() bool {
			service := r.service(f.service)
			return service != nil && service.Spec.Type != corev1.ServiceTypeLoadBalancer && service.Annotations[key] != ""
		}, "a real API server refuses that annotation without a load balancer")

		r.hold()
		r.publish(tools("listening: external"))
		r.refused(tools("allowedCIDRBlocks: [0.0.0.0/0]"), "would let in")
		r.publish(tools("type: NLB"))
		r.admitsOnlyFriends("tools")
	})
}

func TestAHoldTakesASecondBalancerOffAPausedNGINXRouter(t *testing.T) {
	run(t, "", operators.Options{OpenShiftVersion: "4.18.0", NGINX: operators.NGINXLegacy}, func(r *rig) {
		legacy := flavours[1]
		r.annotations = map[string]string{v1alpha1.AnnotationPaused: "true"}
		r.publish(tools("listening: internal"))
		object := legacy.object(r)
		r.Expect(unstructured.SetNestedField(object.Object, "LoadBalancer", "spec", "serviceType")).To(Succeed())
		r.Expect(r.cluster.Update(r.ctx, object)).To(Succeed())
		time.Sleep(2 * time.Minute)
		r.Expect(r.endpoint("tools").Scope).To(Equal(v1alpha1.External))

		r.annotations[v1alpha1.AnnotationHold] = "incident"
		r.publish(tools("listening: internal"))
		r.Expect(legacy.spec(r, "serviceType")).To(Equal("NodePort"))
	})
}

func TestSomeoneElsesRestrictionsReturnWithARouterThatIsListedAgain(t *testing.T) {
	const both = `[{default: true}, {dnsName: "*.shop"}]`
	for name, annotations := range map[string]map[string]string{"a write": nil, "an emergency": {v1alpha1.AnnotationHold: "incident"}} {
		runOn(t, name, inprocess.Options{Operators: current, Authorizer: inprocess.ResponderMayNotExpose}, asItIs, func(r *rig) {
			r.publish(both)
			theirs := &metav1.LabelSelector{MatchLabels: map[string]string{"by": "hive"}}
			r.server.RestrictRouter("shop", inprocess.AdminRange)
			r.server.EditRouter("shop", func(ic *operatorv1.IngressController) { ic.Spec.RouteSelector = theirs })
			r.annotations = annotations
			r.Expect(r.apply(publicDefault, inprocess.As(inprocess.Responder)).Err).To(Succeed())
			r.settle()
			r.Expect(r.router("shop")).To(BeNil())

			r.annotations = nil
			r.publish(publicDefault)
			r.never(func() bool { return r.reaches(stranger, "shop") && r.router("shop").Spec.RouteSelector == nil }, "it served every Route to all")
			r.Expect(r.accepted(both)).To(ContainElements(ContainSubstring("keeps the allow-list"), ContainSubstring("by=hive")))
			r.settle()
			r.admitsOnlyFriends("shop")
			r.Expect(r.router("shop").Spec.RouteSelector).To(Equal(theirs))

			r.publish(`[{default: true}, {dnsName: "*.shop", allowedCIDRBlocks: [0.0.0.0/0]}]`)
			r.publish(both)
			r.Expect(r.reaches(stranger, "shop")).To(BeTrue(), "a wider list ends it")
		})
	}
}

func TestAnOldReleaseDoesNotReopenARouterWithoutItsServicesList(t *testing.T) {
	for _, version := range []string{"4.9", "4.11"} {
		run(t, version, release(version), func(r *rig) {
			r.publish(publicDefault)
			r.restrictService("router-default")
			r.publish(privateDefault)
			r.refused(publicDefault, "would be open to all")
			r.Expect(r.public("router-default")).To(BeFalse())
		})
	}
}

func asItIs(cloud *awssim.Cluster) sim.Cloud { return cloud }

func TestAHoldDoesNotLetAFirstClaimChangeARoutersController(t *testing.T) {
	run(t, "", operators.Options{OpenShiftVersion: "4.18.0", NGINX: operators.NGINXHelm}, func(r *rig) {
		r.publish(`[{dnsName: "*.tools", listening: internal, allowedCIDRBlocks: [` + inprocess.AdminRange + "]}]")
		r.Expect(r.server.Delete(inprocess.Strategy("")).Err).To(Succeed())
		r.hold()
		r.refused(tools("listening: internal"), "another controller")
		r.publish(`[{dnsName: "*.tools", listening: internal}]`)
		r.Expect(r.reaches(insider, "tools")).To(BeFalse())
	})
}

func TestSomeoneElsesSelectorIsKnownForTheirsAfterTheRouterWasUnlisted(t *testing.T) {
	for name, unlist := range unlistings {
		run(t, name, current, func(r *rig) {
			r.publish(publicDefault)
			r.setByHive()
			unlist(r)
			r.publish("[{default: true, routeSelector: {matchLabels: {by: hive}}}]")
			r.publish(publicDefault)
			r.Expect(metav1.FormatLabelSelector(r.router("default").Spec.RouteSelector)).To(Equal("by=hive"))
		})
		run(t, name+", and ours for ours", current, func(r *rig) {
			r.publish(publicDefault)
			r.publish(shardedDefault)
			unlist(r)
			r.publish(shardedDefault)
			r.publish(publicDefault)
			r.Expect(r.router("default").Spec.RouteSelector).To(BeNil())
		})
	}
}

func TestRestrictionsThatHaveReturnedAreStillTheirOwners(t *testing.T) {
	selecting := func(value string) func(*operatorv1.IngressController) {
		return func(ic *operatorv1.IngressController) {
			ic.Spec.RouteSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"by": value}}
		}
	}
	for _, scope := range []string{"external", "internal"} {
		run(t, scope, current, func(r *rig) {
			shop := func(more string) string {
				return `[{default: true}, {dnsName: "*.shop", listening: ` + scope + more + "}]"
			}
			relist := func() { r.publish(publicDefault); r.publish(shop("")) }
			has := func(selector string, ranges ...string) {
				r.t.Helper()
				r.settle()
				ic := r.router("shop")
				r.Expect(metav1.FormatLabelSelector(ic.Spec.RouteSelector)).To(Equal(selector))
				r.Expect(r.service("router-shop").Spec.LoadBalancerSourceRanges).To(ConsistOf(ranges))
			}
			r.publish(shop(""))
			r.server.RestrictRouter("shop", inprocess.AdminRange, "10.0.0.0/16")
			r.server.EditRouter("shop", selecting("hive"))
			r.publish(shop(", routeSelector: {matchLabels: {by: hive, a: b}}"))
			r.publish(shop(""))
			r.server.EditRouter("shop", selecting("owner"))
			relist()
			has("by=owner", inprocess.AdminRange, "10.0.0.0/16")

			r.server.RestrictRouter("shop", "10.0.0.0/16")
			r.server.EditRouter("shop", selecting("someone"))
			has("by=someone", "10.0.0.0/16")
			relist()
			has("by=someone", "10.0.0.0/16")

			r.publish(shop(", allowedCIDRBlocks: [0.0.0.0/0]"))
			r.publish(shop(""))
			has("by=someone")

			r.server.RestrictRouter("shop", inprocess.AdminRange)
			relist()
			r.server.RestrictRouter("shop")
			has("by=someone")
		})
	}
}

func TestARemovedRoutersListReturnsOnAControllerWithoutSelectors(t *testing.T) {
	run(t, "", operators.Options{OpenShiftVersion: "4.18.0", NGINX: operators.NGINXHelm}, func(r *rig) {
		r.publish(`[{dnsName: "*.tools"}]`)
		r.server.RestrictRouter("tools", inprocess.AdminRange)
		r.server.EditRouter("tools", func(ic *operatorv1.IngressController) {
			ic.Spec.RouteSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"by": "hive"}}
		})
		r.publish("[]")
		r.Expect(r.accepted(tools("listening: external"))).To(ContainElement(ContainSubstring("keeps the allow-list")))
		r.settle()
		r.admitsOnlyFriends("tools")
	})
}
