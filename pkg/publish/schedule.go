package publish

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	k8swait "k8s.io/apimachinery/pkg/util/wait"
)

// A pending endpoint is looked at often at first, and less so as it waits on.
const quickestLook, slowestLook = time.Second, 10 * time.Second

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
func (s *schedule) due(subjects map[Key]subject, objects []Object) []target {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.slots, func(key Key, _ *slot) bool { _, known := subjects[key]; return !known })
	now := time.Now()
	s.alarm = now.Add(s.resync)
	for _, object := range objects {
		if !object.ChangesAt.IsZero() && object.ChangesAt.Before(s.alarm) {
			s.alarm = object.ChangesAt
		}
	}
	var due []target
	for _, key := range slices.Sorted(maps.Keys(subjects)) {
		p := subjects[key]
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
