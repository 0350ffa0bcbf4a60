package scenarios_test

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	. "github.com/cloud-ingress/apiserver/test/inprocess"
)

func retryAfter(reply Reply) time.Duration {
	seconds, _ := apierrors.SuggestsClientDelay(reply.Err)
	return time.Duration(seconds) * time.Second
}

// throttleUntilTurnedAway returns the reply that tells a close to stay away for a quarter of a minute or more.
func throttleUntilTurnedAway(g *WithT, c *Cluster) (reply Reply) {
	inject(c, "*", sim.Throttle)
	for range 5 {
		Sleep(retryAfter(reply))
		reply = c.Apply(Strategy(private))
		g.Expect(reply).To(Answer(429, v1alpha1.NothingChanged))
	}
	g.Expect(retryAfter(reply)).To(BeNumerically("~", 30*time.Second, 15*time.Second))
	return reply
}

func countCalls(c *Cluster, operation string, during time.Duration) int {
	c.Cloud.Calls().Reset()
	Sleep(during)
	return len(slices.DeleteFunc(c.Cloud.Calls().Log(), func(call sim.Call) bool { return call.Operation != operation }))
}

func TestAThrottledWriteStaysAwayForAsLongAsItSays(t *testing.T) {
	scenario(t, Options{NoRepair: true}, func(g *WithT, c *Cluster) {
		reply := throttleUntilTurnedAway(g, c)
		g.Expect(len(c.Cloud.Calls().Log())).To(BeNumerically("<", 20))

		c.Cloud.Calls().ClearRules()
		c.Cloud.Calls().Reset()
		g.Expect(c.Apply(Strategy(private))).To(Answer(429, "not sent", "throttling", v1alpha1.NothingChanged))
		g.Expect(c.Cloud.Calls().Log()).To(BeEmpty())
		Sleep(retryAfter(reply))
		g.Expect(c.Apply(Strategy(private))).To(Answer(200))
		g.Expect(c.IsExposed(sim.APIBackend)).To(BeFalse())
	})
}

func TestNeitherOneThrottledWriteNorManyResyncsKeepAWriteFromTrying(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Strategy(public))
		inject(c, "*", sim.Throttle)
		Sleep(10 * Resync)
		g.Expect(c.Apply(Strategy(private))).To(Answer(429, "Rate exceeded"))
		c.Cloud.Calls().ClearRules()
		g.Expect(c.Apply(Strategy(private))).To(Answer(200))
	})
}

func TestAThrottledLookAtTheAdminEndpointIsNoLockout(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Scheme("rh-api", AdminRange))
		inject(c, "DescribeInstanceHealth", sim.Throttle)
		g.Expect(c.Apply(Strategy(private))).To(Answer(429, "DescribeInstanceHealth", v1alpha1.NothingChanged))
	})
}

func TestEarlierThrottlingDoesNotSlowAnEmergency(t *testing.T) {
	inEveryEmergency(t, func(g *WithT, c *Cluster, emergency v1alpha1.Object, roundTrips time.Duration) {
		c.StopRepair()
		throttleUntilTurnedAway(g, c)
		c.Cloud.Calls().ClearRules()
		g.Expect(timeToClose(g, c, emergency)).To(BeNumerically("~", roundTrips*roundTrip, roundTrip/10))
	})
}

func TestAThrottledLockdownKeepsTryingTheDeleteAndNeedsNoRead(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Strategy(public))
		installed := c.Cloud.Inventory()
		inject(c, "elasticloadbalancing:*", sim.Throttle)
		g.Expect(c.Apply(Lockdown("incident"))).To(Answer(200, "repair will keep trying"))
		g.Expect(countCalls(c, "DeleteLoadBalancer", 10*time.Minute)).To(BeNumerically(">", 200))
		g.Expect(IsReady(stored(c, Lockdown("incident")))).To(BeFalse())

		c.Cloud.Calls().ClearRules()
		inject(c, "DescribeLoadBalancers", sim.Throttle)
		Sleep(15 * time.Second)
		g.Expect(c.IsExposed(sim.APIBackend)).To(BeFalse())
		g.Expect(IsReady(stored(c, Lockdown("incident")))).To(BeFalse(), "no read has confirmed it")
		expectClosedOnceCorrected(g, c, Lockdown("incident"))

		g.Expect(c.Delete(Lockdown("incident"))).To(Answer(200))
		c.WaitReady(Strategy(public))
		g.Expect(c.Changes(installed)).To(BeEmpty())
	})
}

func TestResyncsSlowDownUnderThrottlingAndRecover(t *testing.T) {
	const eachResync = "ListResourceRecordSets"
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Strategy(public))
		g.Expect(c.Cloud.Calls().AddRule(sim.Rule{Operation: "DescribeTags", Fault: sim.Throttle, Count: 3})).To(Succeed())
		Sleep(2 * Resync)
		g.Expect(countCalls(c, eachResync, 20*Resync)).To(BeNumerically("~", 4, 3))
		g.Expect(IsReady(stored(c, Strategy(public)))).To(BeTrue())
		Sleep(3 * time.Hour)
		g.Expect(countCalls(c, eachResync, 20*Resync)).To(BeNumerically(">=", 20))
	})
}

func TestSlowResyncsStillReportThrottlingThatLasts(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Strategy(public))
		g.Expect(c.Cloud.Calls().AddRule(sim.Rule{Operation: "DescribeTags", Fault: sim.Throttle, Count: 3})).To(Succeed())
		Sleep(2 * Resync)
		inject(c, "*", sim.Throttle)
		Sleep(31 * time.Minute)
		g.Expect(condition(c, Strategy(public), v1alpha1.ConditionReady).Status).To(Equal(metav1.ConditionFalse))
		c.Cloud.Calls().ClearRules()
		Sleep(2 * Resync)
		g.Expect(IsReady(stored(c, Strategy(public)))).To(BeTrue())
	})
}

func TestThrottlingSlowsTheResyncsOfAHeldAPILess(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Annotated(Strategy(private), v1alpha1.AnnotationHold, "incident"))
		g.Expect(c.Cloud.Calls().AddRule(sim.Rule{Operation: "DescribeLoadBalancers", Fault: sim.Throttle, Count: 4})).To(Succeed())
		Sleep(5 * Resync)
		g.Expect(countCalls(c, "ListResourceRecordSets", 20*time.Minute)).To(BeNumerically(">=", 4))
	})
}

func TestEarlierThrottlingLeavesALockdownsPlanWhole(t *testing.T) {
	scenario(t, Options{NoRepair: true}, func(g *WithT, c *Cluster) {
		throttleUntilTurnedAway(g, c)
		c.Cloud.Calls().ClearRules()
		g.Expect(c.Apply(Lockdown("incident"), DryRun)).To(Answer(200, "delete the public load balancer"))
	})
}
