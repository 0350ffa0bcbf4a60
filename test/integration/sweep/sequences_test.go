package sweep_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/machines"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	. "github.com/cloud-ingress/apiserver/test/inprocess"
)

// story is one sequence of events, with repair running throughout.
type story struct {
	*WithT
	*Cluster
	// start is the world once the given objects were live.
	start map[string]string
}

func tell(t *testing.T, options Options, objects []v1alpha1.Object, events func(story)) {
	t.Helper()
	t.Parallel()
	options.NoRepair = true
	Run(t, options, func(t *testing.T, c *Cluster) {
		install(c, objects...)
		c.StartRepair()
		Sleep(time.Second)
		s := story{WithT: NewWithT(t), Cluster: c, start: thingsIn(c)}
		events(s)
		s.Expect(c.Operators.Rolls()).To(BeZero())
	})
}

func inEachLayout(t *testing.T, objects []v1alpha1.Object, events func(story)) {
	t.Helper()
	t.Parallel()
	for name, options := range layouts(sim.RealTimings) {
		t.Run(name, func(t *testing.T) { tell(t, options, objects, events) })
	}
}

func (s story) fail(calls *sim.Calls, operation string, fault sim.Fault) {
	s.Expect(calls.AddRule(sim.Rule{Operation: operation, Fault: fault})).To(Succeed())
}

// after acts once, when an operation has first taken effect.
func (s story) after(calls *sim.Calls, operation string, act func()) {
	act = sync.OnceFunc(act)
	calls.AfterEffect(func(call sim.Call) {
		if call.Operation == operation {
			act()
		}
	})
}

func (s story) restart() *Replica {
	replica := s.StartReplica()
	replica.StartRepair()
	return replica
}

func (s story) rest() {
	s.T.Helper()
	Sleep(Resync)
	for deadline := time.Now().Add(recovery); unfinished(s.Cluster) != "" && time.Now().Before(deadline); {
		Sleep(10 * time.Second)
	}
	s.Expect(unfinished(s.Cluster)).To(BeEmpty(), "%s", conditions(s.Cluster))
}

func (s story) endsAsItStarted() {
	s.T.Helper()
	s.rest()
	s.Expect(difference(s.start, thingsIn(s.Cluster))).To(BeEmpty())
}

func (s story) isPublic() bool { return s.IsExposed(sim.APIBackend) }

func (s story) stores(object v1alpha1.Object) {
	s.T.Helper()
	s.Expect(intent(find(s.Cluster, object))).To(Equal(intent(object)))
}

func (s story) machineSetStrategy() string {
	strategy, _, err := unstructured.NestedString(list(s.Cluster, machines.SetKind)[0].Object, "spec", "strategy", "type")
	must(err)
	return strategy
}

func TestAnUnansweredCommitArrivesAfterTheUndo(t *testing.T) {
	tell(t, Options{}, given(Strategy(public)), func(s story) {
		s.fail(s.HostCalls, "UpdateStoredObject", sim.Hang)
		s.fail(s.HostCalls, "PatchStoredObject", sim.Unavailable)
		s.Expect(s.Apply(Strategy(private))).To(Answer(504, "Read the object"))
		s.HostCalls.ClearRules()
		s.endsAsItStarted()

		s.Expect(s.DeliverHeld()).To(And(Not(BeEmpty()), HaveEach(Satisfy(apierrors.IsConflict))))
		s.stores(Strategy(public))
		s.Expect(s.Reaches(Internet, "api")).To(BeTrue())
	})
}

// The holder is stopped after each of its writes in turn. Its next call takes effect when it wakes, minutes later.
func TestAPausedLockHolderWakesUp(t *testing.T) {
	t.Parallel()
	for _, operation := range []string{"UpdateLedger", "ChangeResourceRecordSets", "PatchControlPlaneMachineSet", "PatchMachine", "DeleteLoadBalancer"} {
		for _, further := range []int{0, 1, 2} {
			t.Run(fmt.Sprint(further, " calls after ", operation), func(t *testing.T) {
				tell(t, Options{}, given(Strategy(public)), func(s story) { pauseAfter(s, operation, further) })
			})
		}
	}
}

func pauseAfter(s story, operation string, further int) {
	sleeper := s.Replica
	sleeper.StopRepair()
	var mu sync.Mutex
	var resume func()
	reached := false
	for _, calls := range []*sim.Calls{s.HostCalls, s.Cloud.Calls()} {
		calls.AfterEffect(func(call sim.Call) {
			mu.Lock()
			defer mu.Unlock()
			if reached = reached || call.Operation == operation; reached && resume == nil {
				if further--; further < 0 {
					resume = sleeper.Pause()
				}
			}
		})
	}
	replied := make(chan Reply, 1)
	go func() { replied <- sleeper.Apply(Strategy(private)) }()
	Sleep(time.Second)
	defer resume()
	s.restart()
	s.rest()
	// A newer write must win, whatever the sleeper had got to.
	newer := Annotated(Strategy(public), "example.com/note", "newer")
	s.Publish(newer)

	resume()
	<-replied
	s.endsAsItStarted()
	s.stores(newer)
	s.Expect(s.Reaches(Internet, "api")).To(BeTrue())
}

func TestACreateFailsHalfWay(t *testing.T) {
	tell(t, Options{}, nil, func(s story) {
		s.Expect(s.Cloud.Calls().AddRule(sim.Rule{Operation: "ChangeResourceRecordSets", Fault: sim.Deny, Skip: 1, Count: 1})).To(Succeed())
		s.Expect(s.Apply(Scheme("rh-api", AdminRange))).To(Answer(502, "grant the permission route53:ChangeResourceRecordSets", "nothing has changed"))
		s.Expect(backingObjects(s.Cluster)).To(BeEmpty())
		s.Expect(difference(s.start, thingsIn(s.Cluster))).To(BeEmpty())

		s.after(s.Cloud.Calls(), "DeleteLoadBalancer", s.Kill)
		s.Expect(s.Apply(Strategy(private)).Err).To(HaveOccurred())
		s.Expect(s.isPublic()).To(BeFalse())
		s.restart()
		s.endsAsItStarted()
		s.Expect(backingObjects(s.Cluster)).To(BeEmpty())
		s.Expect(s.Reaches(Internet, "api")).To(BeTrue())
	})
}

func TestPrivateAgainWhileTheBalancerIsBeingMade(t *testing.T) {
	inEachLayout(t, given(Strategy(private)), func(s story) {
		for _, pause := range []time.Duration{0, 20 * time.Second, 200 * time.Second} {
			s.Expect(s.Apply(Strategy(public))).To(Answer(200))
			Sleep(pause)
			reply := s.Apply(Strategy(private))
			s.Expect(reply).To(Answer(200))
			s.Expect(s.isPublic() && !says(reply, "waiting for GCP")).To(BeFalse())
			s.endsAsItStarted()
		}
	})
}

func TestPrivateAgainBeforeReadsShowWhatWasMade(t *testing.T) {
	t.Parallel()
	for _, operation := range []string{"CreateTargetGroup", "CreateLoadBalancer"} {
		t.Run(operation, func(t *testing.T) {
			tell(t, onAWS(sim.ClusterAPI, sim.RealTimings), given(Strategy(private)), func(s story) {
				forgetLedger(s.Cluster)
				s.fail(s.Cloud.Calls(), operation, sim.Lag)
				s.Expect(s.Apply(Strategy(public))).To(Answer(200))
				s.Expect(s.Apply(Strategy(private))).To(Answer(200))
				s.Expect(s.Cloud.Inventory()).NotTo(HaveKey(HaveSuffix("x7k2p-ext")))
				s.endsAsItStarted()
			})
		})
	}
}

func TestPublicAgainWhileTheBalancerIsGoingAway(t *testing.T) {
	inEachLayout(t, given(Strategy(public)), func(s story) {
		// Reads still show the old balancer, and its target group is still tied to it.
		s.fail(s.Cloud.Calls(), "DeleteLoadBalancer", sim.Lag)
		s.Expect(s.Apply(Strategy(private))).To(Answer(200))
		s.Expect(s.Apply(Strategy(public))).To(Answer(200))
		s.WaitReady(Strategy(public))
		s.Expect(s.Reaches(Internet, "api")).To(BeTrue())
		s.endsAsItStarted()
	})
}

func TestPrivateIsRestatedAfterAnOpeningHasCrashed(t *testing.T) {
	tell(t, Options{}, given(Strategy(private)), func(s story) {
		s.after(s.Cloud.Calls(), "CreateListener", s.Kill)
		s.Expect(s.Apply(Strategy(public)).Err).To(HaveOccurred())
		Sleep(provisioning)
		s.StartReplica()
		s.Expect(s.isPublic()).To(BeTrue())

		s.Expect(s.Apply(Strategy(private))).To(Answer(200, "api is pending"))
		reply := s.Apply(Strategy(private, open))
		s.Expect(reply).To(Answer(200, "api is pending"))
		s.Expect(IsReady(reply.Object)).To(BeFalse())

		s.StartRepair()
		s.rest()
		s.Expect(s.isPublic()).To(BeFalse())
	})
}

func TestACrashWhileTheMachineSetIsSuspended(t *testing.T) {
	tell(t, Options{}, given(Strategy(public)), func(s story) {
		// The successor dies too, and must not take OnDelete for the set's own strategy.
		s.after(s.HostCalls, "PatchMachine", s.Kill)
		s.Expect(s.Apply(Strategy(private)).Err).To(HaveOccurred())
		s.after(s.HostCalls, "PatchMachine", s.restart().Kill)
		Sleep(time.Hour)
		s.Expect(s.machineSetStrategy()).To(Equal("OnDelete"))

		s.restart()
		s.endsAsItStarted()
		s.Expect(s.machineSetStrategy()).To(Equal("RollingUpdate"))
	})
}

func TestEveryMasterIsReplacedWhileTheAPIIsPrivate(t *testing.T) {
	inEachLayout(t, given(Strategy(private)), func(s story) {
		for _, master := range list(s.Cluster, machines.MachineKind) {
			must(s.World.Cluster.Delete(background, &master))
			Sleep(provisioning)
			s.Expect(list(s.Cluster, machines.MachineKind)).To(And(HaveLen(3), Not(ContainElement(HaveField("GetName()", master.GetName())))))
		}
		s.Expect(s.Reaches(VPC, "api")).To(BeTrue())
		s.Publish(Strategy(public))
		s.Expect(s.Reaches(Internet, "api")).To(BeTrue())
		s.Expect(s.Cloud.Inventory()).NotTo(ContainElement(ContainSubstring("stale")))
	})
}

func TestTheClientDiesWithTheBalancerThatItCloses(t *testing.T) {
	tell(t, Options{}, given(Strategy(public)), func(s story) {
		s.StopRepair()
		connection, cut := context.WithCancel(background)
		defer cut()
		s.after(s.Cloud.Calls(), "DeleteLoadBalancer", cut)
		s.Apply(Strategy(private), Within(connection))

		s.Expect(connection.Err()).To(HaveOccurred())
		s.stores(Strategy(private))
		s.Expect(s.isPublic()).To(BeFalse())
		s.Expect(unfinished(s.Cluster)).To(BeEmpty())
	})
}

func TestTheBudgetRunsOutDuringTheUndo(t *testing.T) {
	tell(t, Options{}, given(Strategy(public)), func(s story) {
		s.fail(s.Cloud.Calls(), "DeleteLoadBalancer", sim.Deny)
		s.after(s.HostCalls, "PatchMachine", func() { s.fail(s.Cloud.Calls(), "ChangeResourceRecordSets", sim.Throttle) })
		sent := time.Now()
		s.Expect(s.Apply(Strategy(private))).To(Answer(502, "DeleteLoadBalancer", "the undo has not finished"))
		s.Expect(time.Since(sent)).To(BeNumerically("<=", Budget), "on the fake clock")
		s.stores(Strategy(public))
		Sleep(provisioning)
		degraded := meta.FindStatusCondition(find(s.Cluster, Strategy(public)).GetConditions(), v1alpha1.ConditionDegraded)
		s.Expect(degraded).To(And(HaveField("Status", BeEquivalentTo("True")), HaveField("Message", ContainSubstring("still being undone"))))

		s.Cloud.Calls().ClearRules()
		s.endsAsItStarted()
		s.Expect(strings.Join(s.Events(), "\n")).To(ContainSubstring("Repaired"))
	})
}
