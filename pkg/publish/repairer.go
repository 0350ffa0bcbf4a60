package publish

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/cloud-ingress/apiserver/pkg/internal/pacing"
)

const (
	// batchPeriod lets a burst of events cause one pass, after the write that caused them has been answered.
	// It also leaves the lock free between two passes.
	batchPeriod = 100 * time.Millisecond
	// anyFamily asks for a pass, and makes no endpoint due by itself.
	anyFamily = ""
)

// Repairer brings the world to the stored specs in the background: it finishes
// pending work, recovers from crashes and corrects drift.
type Repairer struct {
	engine   *Engine
	schedule *schedule
	gate     pacing.Gate
	// queue holds the families that have changed. One pass serves them all, since it takes the one lock.
	queue workqueue.TypedRateLimitingInterface[string]
}

// NewRepairer returns a Repairer that observes every endpoint at least once in each resync period.
// It stretches the period while the cloud throttles it.
func NewRepairer(engine *Engine, resync time.Duration) *Repairer {
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[string](minPoll, maxPoll)
	return &Repairer{engine: engine, schedule: newSchedule(resync), queue: workqueue.NewTypedRateLimitingQueue(retries)}
}

// Enqueue asks for a pass, in which the endpoints of the given families are observed.
func (r *Repairer) Enqueue(families ...string) {
	for _, family := range families {
		r.queue.AddAfter(family, batchPeriod)
	}
	r.queue.AddAfter(anyFamily, batchPeriod)
}

// Run repairs until ctx ends. Call it once: it shuts the Repairer's queue down.
func (r *Repairer) Run(ctx context.Context) {
	context.AfterFunc(ctx, r.queue.ShutDown)
	for r.queue.Add(anyFamily); r.takeBatch() && ctx.Err() == nil; sleep(ctx, batchPeriod) {
		switch err := r.pass(ctx); {
		case err == nil:
			r.queue.Forget(anyFamily)
			r.queue.AddAfter(anyFamily, r.schedule.untilNext())
		case errors.Is(err, errStaleSnapshot):
			r.queue.Add(anyFamily)
		case errors.Is(err, ErrBusy):
			r.queue.AddAfter(anyFamily, minPoll)
		case ctx.Err() == nil:
			klog.ErrorS(err, "Repair failed")
			r.queue.AddRateLimited(anyFamily)
		}
	}
}

// takeBatch waits for work, and empties the queue into the schedule. It reports false once the queue is shut down.
func (r *Repairer) takeBatch() bool {
	for first := true; first || r.queue.Len() > 0; first = false {
		family, shutDown := r.queue.Get()
		if shutDown {
			return false
		}
		r.schedule.markDue(family)
		r.queue.Done(family)
	}
	return true
}
