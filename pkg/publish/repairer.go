package publish

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	k8swait "k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
)

const (
	// gather lets a burst of events cause one pass, and leaves the lock free between two.
	gather = 100 * time.Millisecond
	// A pending endpoint is looked at often at first, and less so as it waits on.
	quickestLook, slowestLook = time.Second, 10 * time.Second
)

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

// schedule decides when each endpoint is next looked at.
type schedule struct {
	resync time.Duration

	mu    sync.Mutex
	slots map[Key]*slot
	// alarm is when a claim next changes by the clock.
	alarm time.Time
}

type slot struct {
	// seen is the endpoint as last looked at. Any change to it calls for a new look.
	seen  sight
	next  time.Time
	poked bool

	failures   int
	dirtySince time.Time
	drift      string
}

type sight struct {
	goal          Goal
	owner         Owner
	paused, dirty bool
}

func (s *schedule) poke(families []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, slot := range s.slots {
		// Events do not hurry an endpoint whose cloud keeps failing.
		if slices.Contains(families, key.Family()) && slot.failures < 3 {
			slot.poked = true
		}
	}
}

// due lists the endpoints to look at now. They stay due until looked is called.
func (s *schedule) due(patients map[Key]patient, objects []Object) []target {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.slots, func(key Key, _ *slot) bool { _, known := patients[key]; return !known })
	now := time.Now()
	s.alarm = now.Add(s.resync)
	for _, object := range objects {
		if !object.ChangesAt.IsZero() && object.ChangesAt.Before(s.alarm) {
			s.alarm = object.ChangesAt
		}
	}
	var due []target
	for _, key := range slices.Sorted(maps.Keys(patients)) {
		p := patients[key]
		if s.slots[key] == nil {
			s.slots[key] = &slot{}
		}
		slot, seen := s.slots[key], sight{goal: p.goal, owner: p.owner, paused: p.paused, dirty: p.dirty}
		if slot.poked || slot.seen != seen || !now.Before(slot.next) {
			slot.seen, slot.next, slot.poked = seen, now, false
			due = append(due, p.target)
		}
	}
	return due
}

func (s *schedule) looked(r *run, dirty bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	slot := s.slots[r.key]
	slot.seen.dirty = dirty
	if !dirty || slot.dirtySince.IsZero() {
		slot.dirtySince = time.Now()
	}
	if r.converged() {
		slot.drift = ""
	}
	// The jitter only shortens the period, and keeps the clusters of one account out of step.
	pause := k8swait.Jitter(s.resync*9/10, 1.0/9)
	if r.err != nil {
		pause = min(pause, backoff(slot.failures))
		slot.failures++
	} else {
		slot.failures = 0
		if dirty {
			pause = min(pause, slowestLook, max(quickestLook, time.Since(slot.dirtySince)/4))
		}
	}
	if !dirty {
		slot.dirtySince = time.Time{}
	}
	slot.next = time.Now().Add(pause)
}

func (s *schedule) untilNext() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	pause := time.Until(s.alarm)
	for _, slot := range s.slots {
		pause = min(pause, time.Until(slot.next))
	}
	return pause
}

func (s *schedule) failures(key Key) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.slots[key].failures
}

// noteDrift reports whether this drift is news, so that a paused endpoint announces it once.
func (s *schedule) noteDrift(key Key, steps []string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	drift := strings.Join(steps, "\n")
	news := s.slots[key].drift != drift
	s.slots[key].drift = drift
	return news
}
