package publish

import (
	"context"
	"errors"
	"time"

	k8swait "k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
)

// gather lets a burst of events cause one pass, and leaves the lock free between two.
const gather = 100 * time.Millisecond

// Repairer brings the world to the stored specs in the background: it finishes
// pending work, recovers from crashes and mends drift.
type Repairer struct {
	engine   *Engine
	schedule *schedule
	wake     chan struct{}
}

// NewRepairer returns a Repairer that looks at every endpoint at least once in each resync period.
func NewRepairer(engine *Engine, resync time.Duration) *Repairer {
	return &Repairer{engine: engine, schedule: &schedule{resync: resync, slots: map[Key]*slot{}}, wake: make(chan struct{}, 1)}
}

// Poke says that the stored objects or the ledger have changed, and with them something about the given families.
func (r *Repairer) Poke(families ...string) {
	r.schedule.poke(families)
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Run repairs until ctx ends.
func (r *Repairer) Run(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; sleep(ctx, gather) {
		err := r.pass(ctx)
		pause := r.schedule.untilNext()
		switch {
		case err == nil:
			failures = 0
		case errors.Is(err, errOvertaken):
			pause = 0
		case errors.Is(err, ErrBusy):
			pause = quickestLook
		case ctx.Err() == nil:
			klog.ErrorS(err, "Repair failed")
			pause = min(backoff(failures), slowestLook)
			failures++
		}
		select {
		case <-ctx.Done():
		case <-r.wake:
		case <-time.After(pause):
		}
	}
}

func backoff(failures int) time.Duration { return k8swait.Jitter(time.Second<<min(failures, 10), 0.5) }
