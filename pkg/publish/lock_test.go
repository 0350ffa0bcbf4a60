package publish_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/memcluster"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

func TestWritersTakeTurnsAcrossReplicas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := memcluster.New(cluster.NewScheme())
		var inside atomic.Int32
		var served [2]atomic.Int32
		var writers sync.WaitGroup
		for i, engine := range []*publish.Engine{newEngine(host, "a", nil), newEngine(host, "b", nil)} {
			for range 50 {
				writers.Go(func() {
					txn, err := engine.Acquire(t.Context())
					if err != nil {
						NewWithT(t).Expect(err).To(MatchError(publish.ErrBusy))
						return
					}
					defer txn.End()
					if inside.Add(1) > 1 {
						t.Error("two writers hold the lock")
					}
					time.Sleep(300 * time.Millisecond)
					inside.Add(-1)
					served[i].Add(1)
				})
			}
		}
		writers.Wait()
		NewWithT(t).Expect([]int32{served[0].Load(), served[1].Load()}).To(HaveEach(BeNumerically(">=", 10)), "neither replica starves the other")
	})
}

func TestAWriterPastTheQueueIsRefusedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		engine := newEngine(memcluster.New(cluster.NewScheme()), "a", nil)
		txn, err := engine.Acquire(t.Context())
		g.Expect(err).NotTo(HaveOccurred())
		defer txn.End()
		var waiting sync.WaitGroup
		for range publish.MaxWaiting {
			waiting.Go(func() { g.Expect(engine.Acquire(t.Context())).Error().To(MatchError(publish.ErrBusy)) })
		}
		synctest.Wait()
		start := time.Now()
		g.Expect(engine.Acquire(t.Context())).Error().To(MatchError(publish.ErrBusy))
		g.Expect(time.Since(start)).To(BeZero())
		waiting.Wait()
		g.Expect(time.Since(start)).To(Equal(budget / 2))
	})
}

// endless is a planner whose one step lasts until it is cancelled.
type endless struct{ stopped chan time.Time }

func (e endless) Observe(context.Context, publish.Request[int, int]) (publish.View[int], error) {
	return e, nil
}
func (endless) Met() int { return 0 }
func (e endless) Plan() (publish.Plan, error) {
	return publish.Plan{Steps: []publish.Step{publish.Change("work", func(ctx context.Context) error {
		<-ctx.Done()
		e.stopped <- time.Now()
		return ctx.Err()
	})}}, nil
}

func TestAHolderThatCannotRenewStopsBeforeAnotherStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		host, faults := memcluster.New(cluster.NewScheme()), &sim.Calls{}
		planner := endless{make(chan time.Time, 2)}
		families := map[string]publish.Family{"api": publish.NewFamily[int, int](planner)}
		txn, err := newEngine(host.Through(faults), "a", families).Acquire(t.Context())
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(faults.AddRule(sim.Rule{Operation: "UpdateLease", Fault: sim.Hang})).To(Succeed())
		var holder sync.WaitGroup
		holder.Go(func() {
			defer txn.End()
			txn.Follow(noObjects{families})
			g.Expect(txn.Observe(publish.Mutation{Moves: []publish.Move{{Key: "api", Goal: "1"}}})).To(HaveLen(1))
			err := txn.Execute()
			g.Expect(err).To(HaveOccurred(), "it must not go on to commit")
			_, err = txn.Revert(storagev1.Record{}, err)
			g.Expect(err).To(MatchError(publish.ErrLockLost), "and the cloud is not to blame")
		})

		next, err := newEngine(host, "b", nil).Acquire(t.Context())
		g.Expect(err).NotTo(HaveOccurred(), "one request outlasts a dead holder")
		tookOver := time.Now()
		next.End()
		holder.Wait()
		g.Expect(<-planner.stopped).To(BeTemporally("<", tookOver))
		g.Expect(planner.stopped).To(BeEmpty(), "nor does it start an undo")
	})
}

func TestDrainWaitsForTheWriteInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		engine := newEngine(memcluster.New(cluster.NewScheme()), "a", nil)
		txn, err := engine.Acquire(t.Context())
		g.Expect(err).NotTo(HaveOccurred())
		start := time.Now()
		time.AfterFunc(20*time.Second, txn.End)
		engine.Lock.Drain()
		g.Expect(time.Since(start)).To(Equal(20 * time.Second))
	})
}
