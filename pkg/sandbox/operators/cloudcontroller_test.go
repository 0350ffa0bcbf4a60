package operators_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

func TestEmptyRangesLetEveryoneIn(t *testing.T) {
	onAWS(t, operators.Options{}, func(h harness) {
		web := service("web")
		web.Spec.LoadBalancerSourceRanges = []string{"198.51.100.0/24"}
		h.create(web)
		h.Expect(read(h, web).Status.LoadBalancer.Ingress).To(HaveLen(1))
		h.Expect(h.exposed("web")).To(BeZero())
		h.patch(web, `{"spec":{"loadBalancerSourceRanges":[]}}`)
		h.Expect(h.exposed("web")).To(Equal(1))
	})
}

func TestAFailedSyncShowsOnlyInEventsAndBacksOff(t *testing.T) {
	onAWS(t, operators.Options{}, func(h harness) {
		h.create(service("web"))
		h.patch(service("web"), `{"spec":{"loadBalancerSourceRanges":["nonsense"]}}`)
		time.Sleep(time.Minute)

		var events corev1.EventList
		h.Expect(h.Cluster.List(h.ctx, &events, client.MatchingFields{"reason": "SyncLoadBalancerFailed"})).To(Succeed())
		h.Expect(events.Items).To(ConsistOf(HaveField("Count", int32(4))), "attempts at 0, 5, 15 and 35 seconds")
		h.Expect(read(h, service("web")).Status.LoadBalancer.Ingress).To(HaveLen(1))
		h.Expect(h.exposed("web")).To(Equal(1))
	})
}

func TestAnAWSBalancerKeepsItsScheme(t *testing.T) {
	onAWS(t, operators.Options{}, func(h harness) {
		h.create(service("web"))
		h.patch(service("web"), `{"metadata":{"annotations":{"service.beta.kubernetes.io/aws-load-balancer-internal":"true"}}}`)
		h.Expect(h.exposed("web")).To(Equal(1))
	})
}

func TestABalancerDeletedInTheConsoleIsMissedUntilAnAnnotationChanges(t *testing.T) {
	onAWS(t, operators.Options{}, func(h harness) {
		web := service("web")
		h.create(web)
		h.Expect(h.Cloud.DeleteBalancer(sim.ServiceBalancer{Name: operators.BalancerName(web), Service: "openshift-ingress/web"})).To(Succeed())
		h.patch(web, `{"metadata":{"labels":{"any":"label"}}}`)
		time.Sleep(time.Hour)
		h.Expect(h.exposed("web")).To(BeZero())
		h.patch(web, `{"metadata":{"annotations":{"any":"annotation"}}}`)
		h.Expect(h.exposed("web")).To(Equal(1))
	})
}

func TestAnotherFinalizerKeepsTheServiceButNotItsBalancer(t *testing.T) {
	onAWS(t, recent, func(h harness) {
		held := read(h, service("router-default"))
		h.patch(held, `{"metadata":{"finalizers":[%q,"example.com/hold"]}}`, held.Finalizers[0])
		h.delete(held)
		h.patch(held, `{"metadata":{"annotations":{"any":"annotation"}}}`)
		h.Expect(read(h, held).Finalizers).To(ConsistOf("example.com/hold"))
		h.Expect(h.exposed("router-default")).To(BeZero())

		h.patch(held, `{"metadata":{"finalizers":null}}`)
		h.Expect(h.appsReach(stranger)).To(BeTrue())
	})
}
