package publish

import (
	"maps"
	"math"
	"slices"
	"time"

	k8swait "k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/cloud-ingress/apiserver/pkg/internal/pacing"
)

const (
	// A pending endpoint is polled often at first, and less so the longer it waits.
	minPoll, maxPoll = time.Second, 10 * time.Second
	// After this many failures in a row, events no longer cut an endpoint's backoff short.
	persistentFailures = 3

	// Each throttled call stretches the period, and each answered one shrinks it. The two cancel out when a few
	// calls in a hundred are throttled, so the clusters of an account settle just within its
	// limits, however many they are.
	stretchBy, shrinkBy = 2, 0.99
	longestPeriod       = 15 * time.Minute
	// longestUrgentPeriod is for what an emergency has closed. Any shorter, and 500 Lockdowns would starve each other.
	longestUrgentPeriod = 5 * time.Minute
)

// schedule decides when each endpoint is next observed. Only the Repairer's own goroutine uses it.
type schedule struct {
	resync time.Duration
	// period is the resync period as throttling has stretched it.
	period  time.Duration
	backoff workqueue.TypedRateLimiter[Key]
	slots   map[Key]*slot
	// reloadAt is when the specs must be read again: at the next expiry, or else after the resync period.
	reloadAt time.Time
}

type slot struct {
	// observedFor is what was wanted at the last observation. Any change to it calls for a new one.
	observedFor slotInputs
	next        time.Time
	dirtySince  time.Time
	drift       []string
	// resting is true if the last observation found all in order, and only the clock calls for the next.
	resting bool
	// closing is true while the endpoint may be more open than an emergency, an expiry or an undo allows.
	closing bool
	// closed is true once it has been closed, and triedUnread once the cloud has answered a close from memory.
	closed, triedUnread bool
	// changes counts each change that repair has made since the endpoint was last at its goal.
	changes map[string]int
}

type slotInputs struct {
	goal                   Goal
	owner                  Owner
	paused, limited, dirty bool
}

func newSchedule(resync time.Duration) *schedule {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[Key](minPoll, resync)
	return &schedule{resync: resync, period: resync, backoff: backoff, slots: map[Key]*slot{}}
}

func (s *schedule) markDue(family string) {
	for key, slot := range s.slots {
		if key.Family() == family && s.failures(key) < persistentFailures {
			slot.next, slot.resting = time.Now(), false
		}
	}
}

// due lists the endpoints to observe now. They stay due until they are rescheduled.
func (s *schedule) due(targets map[Key]target, objects []Object) []target {
	for key := range s.slots {
		if _, known := targets[key]; !known {
			delete(s.slots, key)
			s.backoff.Forget(key)
		}
	}
	now := time.Now()
	s.reloadAt = now.Add(s.resync)
	for _, object := range objects {
		if !object.ChangesAt.IsZero() && object.ChangesAt.Before(s.reloadAt) {
			s.reloadAt = object.ChangesAt
		}
	}
	var due []target
	for _, key := range slices.Sorted(maps.Keys(targets)) {
		t := targets[key]
		if s.slots[key] == nil {
			s.slots[key] = &slot{}
		}
		slot := s.slots[key]
		current := slotInputs{goal: t.goal, owner: t.owner, paused: t.paused, limited: t.stage != 0, dirty: t.dirty}
		if slot.observedFor != current {
			slot.observedFor, slot.next, slot.resting = current, now, false
			slot.closed, slot.triedUnread, slot.changes = false, false, nil
		}
		// An expiry is overdue only until the Service has dropped the range, which the cloud may still admit.
		slot.closing = (slot.closing || t.urgent || t.recovering) && !slot.closed
		if !now.Before(slot.next) {
			t.closing = slot.closing
			due = append(due, t)
		}
	}
	return due
}

// adapt fits the period to what became of an observation's calls.
func (s *schedule) adapt(calls pacing.Tally) {
	was := s.period
	period := float64(was) * math.Pow(stretchBy, float64(calls.Throttled)) * math.Pow(shrinkBy, float64(calls.Answered))
	s.period = max(s.resync, time.Duration(min(period, float64(longestPeriod))))
	if s.period > was {
		klog.InfoS("The cloud is throttling, so checks for drift slow down", "period", s.period.Round(time.Second))
	} else if s.period < was && s.period == s.resync {
		klog.InfoS("Checks for drift are back at their usual period", "period", s.period)
	}
}

// restPause is never longer than the period. Its jitter keeps the clusters of one account out of step.
func restPause(resync, period time.Duration) time.Duration {
	shortest := max(resync*9/10, period/2)
	return k8swait.Jitter(shortest, float64(period-shortest)/float64(shortest))
}

// canPutOff reports whether these observations are only resyncs, in an account that is known to be short of calls.
func (s *schedule) canPutOff(due []target) bool {
	return s.period > s.resync && !slices.ContainsFunc(due, func(t target) bool {
		return t.closing || t.urgent || !s.slots[t.key].resting
	})
}

// putOff skips one resync. The next is not skipped, so status comes to show throttling that lasts.
func (s *schedule) putOff(due []target) {
	for _, t := range due {
		s.slots[t.key].next, s.slots[t.key].resting = time.Now().Add(restPause(s.resync, s.period)), false
	}
}

// reschedule sets the time of an endpoint's next observation, from the result of this one and the wait at the gate.
func (s *schedule) reschedule(r *run, dirty bool, gateOpensIn time.Duration) {
	slot := s.slots[r.key]
	slot.observedFor.dirty = dirty
	if !dirty {
		slot.dirtySince = time.Time{}
	} else if slot.dirtySince.IsZero() {
		slot.dirtySince = time.Now()
	}
	if r.converged() {
		slot.drift, slot.changes = nil, nil
	}
	slot.resting = r.converged() && !dirty
	if r.view != nil {
		slot.closed = r.hasClosed()
		slot.closing = slot.closing && !slot.closed
	}
	pause := restPause(s.resync, s.period)
	if r.urgent {
		pause = restPause(s.resync, max(s.resync, min(s.period, longestUrgentPeriod)))
	}
	if looping := slot.noteChanges(r.done); r.err != nil || looping && !r.urgent {
		pause = min(pause, k8swait.Jitter(s.backoff.When(r.key), 0.5))
	} else {
		s.backoff.Forget(r.key)
		if dirty {
			pause = min(pause, maxPoll, max(minPoll, time.Since(slot.dirtySince)/4))
		}
	}
	if !slot.closing {
		pause = max(pause, gateOpensIn)
	}
	slot.next = time.Now().Add(pause)
}

// noteChanges reports whether repair keeps making one change, as when a policy spoils every new Service.
func (s *slot) noteChanges(done []string) (looping bool) {
	if s.changes == nil {
		s.changes = map[string]int{}
	}
	for _, change := range done {
		s.changes[change]++
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(s.changes)), func(times int) bool { return times > maxRepeats })
}

func (s *schedule) untilNext() time.Duration {
	pause := time.Until(s.reloadAt)
	for _, slot := range s.slots {
		pause = min(pause, time.Until(slot.next))
	}
	return pause
}

func (s *schedule) failures(key Key) int { return s.backoff.NumRequeues(key) }

// noteDrift reports whether this drift is new, so that a paused endpoint announces it once.
func (s *schedule) noteDrift(key Key, steps []string) bool {
	isNew := !slices.Equal(s.slots[key].drift, steps)
	s.slots[key].drift = steps
	return isNew
}
