package publish_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/memcluster"
)

// script is a planner whose steps last for as many seconds as the goal says, on one side of the commit.
type script struct{ phase publish.Phase }

type scriptView struct {
	script
	left time.Duration
}

func (s script) Observe(ctx context.Context, r publish.Request[int, int]) (publish.View[int], error) {
	return &scriptView{s, time.Duration(r.Goal) * time.Second}, ctx.Err()
}

func (*scriptView) Met() int { return 0 }

func (v *scriptView) Plan() (plan publish.Plan, _ error) {
	if v.left == 0 {
		return plan, nil
	}
	step := publish.Change("work", func(ctx context.Context) error {
		select {
		case <-time.After(v.left):
			v.left = 0
		case <-ctx.Done():
		}
		return ctx.Err()
	})
	if v.phase == publish.AfterCommit {
		step = step.AfterCommit()
	}
	plan.Add(step)
	return plan, nil
}

var scripts = noObjects{map[string]publish.Family{
	"early": publish.NewFamily[int, int](script{publish.BeforeCommit}),
	"late":  publish.NewFamily[int, int](script{publish.AfterCommit}),
}}

// write takes a Txn through its stages, with nothing to store.
func write(txn *publish.Txn, w publish.Mutation) (warnings []string, err error) {
	defer txn.End()
	txn.Follow(scripts)
	if _, err = txn.Observe(w); err == nil {
		err = txn.Execute()
	}
	if err != nil {
		_, err = txn.Revert(storagev1.Record{}, err)
		return nil, err
	}
	txn.Finish()
	return txn.Conclude(true), nil
}

// onEitherReplica runs a test with the emergency in the holder's process, and in another.
func onEitherReplica(t *testing.T, test func(g *WithT, holder, emergency *publish.Engine)) {
	t.Helper()
	for _, same := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			host := memcluster.New(cluster.NewScheme())
			holder, emergency := newEngine(host, "a", nil), newEngine(host, "b", nil)
			if same {
				emergency = holder
			}
			test(NewWithT(t), holder, emergency)
		})
	}
}

func must(txn *publish.Txn, err error) *publish.Txn {
	if err != nil {
		panic(err)
	}
	return txn
}

func TestAWriteGivesWayBeforeItsCommit(t *testing.T) {
	onEitherReplica(t, func(g *WithT, holder, emergency *publish.Engine) {
		ctx, start := context.Background(), time.Now()
		txn := must(holder.Acquire(ctx))
		var writers sync.WaitGroup
		writers.Go(func() {
			_, err := write(txn, publish.Mutation{Moves: []publish.Move{{Key: "early", Goal: "60"}}})
			g.Expect(err).To(MatchError(publish.ErrBusy))
			g.Expect(err).To(MatchError(MatchRegexp("gave way to an emergency.*repair will continue")))
		})
		for _, engine := range []*publish.Engine{holder, emergency} {
			writers.Go(func() {
				defer must(engine.Acquire(ctx)).End()
				g.Expect(time.Since(start)).To(BeNumerically(">=", 3*time.Second), "a waiter went first")
			})
		}
		time.Sleep(time.Second)
		first := must(emergency.AcquireFirst(ctx))
		g.Expect(time.Since(start)).To(BeNumerically("<", 1500*time.Millisecond))
		g.Expect(publish.ReadLedger(ctx, holder.Client)).To(HaveField("Dirty", HaveKeyWithValue("early", HaveField("Undoing", true))))
		time.Sleep(2 * time.Second)
		first.End()
		writers.Wait()
	})
}

func TestAnEmergencyGivesWayOnlyOnceItHasClosed(t *testing.T) {
	onEitherReplica(t, func(g *WithT, holder, emergency *publish.Engine) {
		ctx, start := context.Background(), time.Now()
		txn := must(holder.AcquireFirst(ctx))
		var writer sync.WaitGroup
		writer.Go(func() {
			moves := []publish.Move{{Key: "late", Goal: "60", Urgent: true}, {Key: "early", Goal: "3", Urgent: true}}
			g.Expect(write(txn, publish.Mutation{Emergency: true, Moves: moves})).To(ConsistOf(HavePrefix("late is pending")))
		})
		must(emergency.AcquireFirst(ctx)).End()
		g.Expect(time.Since(start)).To(BeNumerically("~", 3100*time.Millisecond, 100*time.Millisecond))
		writer.Wait()
	})
}

func TestACommitInFlightIsNotCancelled(t *testing.T) {
	onEitherReplica(t, func(g *WithT, holder, emergency *publish.Engine) {
		txn := must(holder.Acquire(context.Background()))
		storing, cancel := txn.Within(0.5)
		defer cancel()
		var waiter sync.WaitGroup
		waiter.Go(func() { must(emergency.AcquireFirst(context.Background())).End() })
		time.Sleep(2 * time.Second)
		g.Expect(storing.Err()).To(Succeed())
		txn.End()
		waiter.Wait()
	})
}

func TestAnEmergencyThatGaveUpDelaysOthersBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, host := NewWithT(t), memcluster.New(cluster.NewScheme())
		holder := newEngine(host, "a", nil)
		txn := must(holder.Acquire(t.Context()))
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		g.Expect(newEngine(host, "b", nil).AcquireFirst(brief)).Error().To(MatchError(publish.ErrBusy))
		txn.End()

		start := time.Now()
		txn = must(holder.Acquire(t.Context()))
		g.Expect(time.Since(start)).To(BeNumerically("<", 1100*time.Millisecond))
		g.Expect(write(txn, publish.Mutation{Moves: []publish.Move{{Key: "early", Goal: "2"}}})).To(BeEmpty())
	})
}

// A release that knows no requests renews on the latest version, and so carries the annotation along.
func TestAnEmergencyWaitsOutAHolderThatIgnoresIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, host := NewWithT(t), memcluster.New(cluster.NewScheme())
		lease := &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "lock"}, Spec: coordinationv1.LeaseSpec{HolderIdentity: new("old")},
		}
		g.Expect(host.Create(t.Context(), lease)).To(Succeed())
		start := time.Now()
		time.AfterFunc(2*time.Second, func() {
			g.Expect(host.Get(t.Context(), client.ObjectKeyFromObject(lease), lease)).To(Succeed())
			lease.Spec.RenewTime = new(metav1.NowMicro())
			g.Expect(host.Update(t.Context(), lease)).To(Succeed())
		})
		must(newEngine(host, "new", nil).AcquireFirst(t.Context())).End()
		g.Expect(time.Since(start) - 2*time.Second - publish.LeaseDuration).To(BeNumerically("~", 70*time.Millisecond, 70*time.Millisecond))
	})
}
