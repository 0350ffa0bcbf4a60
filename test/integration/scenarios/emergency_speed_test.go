package scenarios_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/awssim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/gcpsim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	. "github.com/cloud-ingress/apiserver/test/inprocess"
)

// On the fake clock only the cloud's latency and the server's own waits take time, so these figures are exact.
const roundTrip = 100 * time.Millisecond

func heldPrivate() *v1alpha1.PublishingStrategy {
	return Annotated(Strategy(private, DefaultRouter(private)), v1alpha1.AnnotationHold, "incident")
}

// inEveryEmergency runs a test on a public cluster. The emergency needs that many round trips to close the API.
func inEveryEmergency(t *testing.T, test func(g *WithT, c *Cluster, emergency v1alpha1.Object, roundTrips time.Duration)) {
	t.Helper()
	for name, tc := range map[string]struct {
		cloud      func() sim.Cloud
		emergency  v1alpha1.Object
		roundTrips time.Duration
	}{
		"a Lockdown on AWS": {AWS(awssim.Options{}), Lockdown("incident"), 1},
		"a Lockdown on GCP": {GCP(gcpsim.Options{Layout: sim.ClusterAPI}), Lockdown("incident"), 1},
		"a hold on AWS":     {AWS(awssim.Options{}), heldPrivate(), 3},
		"a hold on GCP":     {GCP(gcpsim.Options{}), heldPrivate(), 2},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, Options{Cloud: tc.cloud}, func(g *WithT, c *Cluster) {
				c.Publish(Scheme("rh-api", AdminRange))
				c.Publish(Strategy(public, DefaultRouter(public)))
				c.Cloud.Calls().SetLatency(roundTrip)
				test(g, c, tc.emergency, tc.roundTrips)
			})
		})
	}
}

// timeToClose is the time from the request until the cloud accepts the deletion of the API's public balancer.
func timeToClose(g *WithT, c *Cluster, emergency v1alpha1.Object) time.Duration {
	c.Cloud.Calls().Reset()
	start := time.Now()
	g.Expect(c.Apply(emergency)).To(Answer(200))
	writes := c.Cloud.Calls().Writes()
	i := slices.IndexFunc(writes, func(call sim.Call) bool {
		return call.Operation == "DeleteLoadBalancer" || strings.HasSuffix(call.Operation, "orwardingRules.delete")
	})
	g.Expect(i).NotTo(Equal(-1), "the balancer was not deleted")
	return writes[i].End.Sub(start)
}

func hangDNS(c *Cluster) {
	inject(c, "route53:*", sim.Hang)
	inject(c, "dns:*", sim.Hang)
}

func expectClosedOnceCorrected(g *WithT, c *Cluster, emergency v1alpha1.Object) {
	c.Cloud.Calls().ClearRules()
	c.WaitReady(emergency)
	g.Expect(c.IsExposed(sim.APIBackend)).To(BeFalse())
	g.Expect(c.Reaches(VPC, "api")).To(BeTrue())
}

func TestAnEmergencyClosesTheAPIInFewRoundTrips(t *testing.T) {
	inEveryEmergency(t, func(g *WithT, c *Cluster, emergency v1alpha1.Object, roundTrips time.Duration) {
		g.Expect(timeToClose(g, c, emergency)).To(BeNumerically("~", roundTrips*roundTrip, roundTrip/10))
		expectClosedOnceCorrected(g, c, emergency)
	})
}

func TestAnEmergencyIsNoSlowerWithDNSAndTheOperatorsFailing(t *testing.T) {
	inEveryEmergency(t, func(g *WithT, c *Cluster, emergency v1alpha1.Object, roundTrips time.Duration) {
		hangDNS(c)
		c.Operators.SetDown(operators.MachineSetOperator | operators.IngressOperator)
		g.Expect(c.HostCalls.AddRule(sim.Rule{Operation: "GetIngressController", Fault: sim.Hang})).To(Succeed())
		g.Expect(timeToClose(g, c, emergency)).To(BeNumerically("~", roundTrips*roundTrip, roundTrip/10))
		c.HostCalls.ClearRules()
		c.Operators.SetDown(0)
		expectClosedOnceCorrected(g, c, emergency)
	})
}

func TestAnEmergencyDoesNotWaitBehindHangingWriters(t *testing.T) {
	for _, where := range []string{"on their replica", "on another"} {
		t.Run(where, func(t *testing.T) {
			inEveryEmergency(t, func(g *WithT, c *Cluster, emergency v1alpha1.Object, _ time.Duration) {
				busy := c.Replica
				if where == "on another" {
					c.StartReplica().StopRepair()
				}
				hangDNS(c)
				replies := make([]Reply, 3)
				var writers sync.WaitGroup
				for i := range replies {
					writers.Go(func() { replies[i] = busy.Apply(Scheme(fmt.Sprint("other-", i), AdminRange)) })
					Sleep(150 * time.Millisecond)
				}
				g.Expect(timeToClose(g, c, emergency)).To(BeNumerically("<", time.Second))
				writers.Wait()
				g.Expect(replies[0]).To(Answer(429, "gave way to an emergency", v1alpha1.NothingChanged))
				expectClosedOnceCorrected(g, c, emergency)
			})
		})
	}
}

func TestASyncThatAHoldRefusesPreemptsNobody(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Scheme("rh-api", AdminRange))
		c.Publish(heldPrivate())
		c.Cloud.Calls().SetLatency(time.Second)
		var writer sync.WaitGroup
		writer.Go(func() { g.Expect(c.Apply(Scheme("other", AdminRange))).To(Answer(200)) })
		Sleep(500 * time.Millisecond)
		synced := heldPrivate()
		synced.Spec.DefaultAPIServerIngress.Listening = public
		g.Expect(c.Apply(synced)).To(Answer(403, "on hold"))
		writer.Wait()
	})
}

func TestAPreemptedOpeningIsUndoneByRepair(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Scheme("rh-api", AdminRange))
		c.Publish(Strategy(private))
		Sleep(time.Minute)
		closed := c.Cloud.Inventory()
		inject(c, "CreateListener", sim.Hang)
		var writer sync.WaitGroup
		writer.Go(func() { g.Expect(c.Apply(Strategy(public))).To(Answer(429, "gave way", "repair will continue")) })
		Sleep(3 * time.Second)
		g.Expect(c.Changes(closed)).NotTo(BeEmpty())
		g.Expect(c.Apply(Annotated(Scheme("rh-api", AdminRange), v1alpha1.AnnotationHold, "incident"))).To(Answer(200))
		writer.Wait()
		Sleep(time.Minute)
		g.Expect(c.Changes(closed)).To(BeEmpty())
	})
}

func TestALockdownCopesWithReadsThatLagItsDeletion(t *testing.T) {
	inEveryEmergency(t, func(g *WithT, c *Cluster, emergency v1alpha1.Object, _ time.Duration) {
		for _, deletion := range []string{"DeleteLoadBalancer", "forwardingRules.delete", "globalForwardingRules.delete"} {
			inject(c, deletion, sim.Lag)
		}
		reply := c.Apply(emergency)
		g.Expect(reply).To(Answer(200))
		g.Expect(reply.Text()).NotTo(ContainSubstring("could not"))
		expectClosedOnceCorrected(g, c, emergency)
	})
}
