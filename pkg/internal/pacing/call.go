package pacing

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"
)

// headStart is how long a call to another API waits for one to a scarce API to turn up, since only that tells anything.
const headStart = 200 * time.Millisecond

// Call paces the attempts at one call.
type Call struct {
	terms
	api, operation string
	began          time.Time
	throttles      int
}

// Begin starts a call to an API, which is any name for a set of operations with one limit. The caller must call End.
func Begin(ctx context.Context, api, operation string) *Call {
	return &Call{terms: termsOf(ctx), api: api, operation: operation, began: time.Now()}
}

// End takes the call away from the gate.
func (c *Call) End() {
	if t := c.turn; t != nil {
		t.update(func() {
			if t.queue = slices.DeleteFunc(t.queue, func(other *Call) bool { return other == c }); t.probe == c {
				t.probe = nil
			}
		})
	}
}

// Wait returns true when the next attempt may be sent, and false if that would be too late.
func (c *Call) Wait(ctx context.Context) bool {
	if c.turn == nil || c.exempt {
		return true
	}
	for {
		pause, changed := c.ask()
		if changed == nil {
			return pause == 0
		}
		select {
		case <-time.After(pause):
		case <-changed:
		case <-ctx.Done():
			c.turn.update(func() { c.turn.tally.TurnedAway = true })
			return false
		}
	}
}

// Culprit is the operation whose throttling has made Wait return false.
func (c *Call) Culprit() string {
	g := c.turn.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.throttled
}

// ask returns how long the call must wait. If there is a channel, it is to ask again then, or when that is closed.
func (c *Call) ask() (pause time.Duration, changed <-chan struct{}) {
	t := c.turn
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.admitted || !t.gate.guarded() {
		return 0, nil
	}
	if !slices.Contains(t.queue, c) {
		t.queue = append(t.queue, c)
	}
	pause = t.gate.OpensIn()
	scarce := t.gate.isScarce(c.api)
	switch {
	case pause > max(time.Until(t.giveUpAt), 0):
		t.tally.TurnedAway = true
		return pause, nil
	case pause > 0:
		return pause, t.changed
	case t.probe != nil && t.probe != c, !scarce && t.needsScarce():
		return longPause, t.changed
	case !scarce && time.Since(c.began) < headStart:
		return headStart - time.Since(c.began), t.changed
	}
	t.probe = c
	return 0, nil
}

// Answered notes an attempt that was not throttled, whatever else became of it.
func (c *Call) Answered() {
	t := c.turn
	if t == nil {
		return
	}
	t.update(func() {
		t.tally.Answered++
		if t.probe != c {
			return
		}
		t.probe = nil
		t.gate.noteAnswer(c.api)
		if !t.needsScarce() {
			t.admitted = true
			t.gate.open()
		}
	})
}

// Throttled notes a throttled attempt, and returns how long to sleep before the next Wait.
func (c *Call) Throttled() time.Duration {
	c.throttles++
	var gated bool
	if t := c.turn; t != nil {
		t.update(func() {
			t.tally.Throttled++
			t.gate.noteThrottle(c.operation)
			gated = !c.exempt && !t.admitted
			if gated {
				t.gate.shut(c.api, t.longestPause)
			}
		})
	}
	if gated {
		return 0
	}
	first, longest := 500*time.Millisecond, 3*time.Second
	if c.eager {
		first, longest = 100*time.Millisecond, 500*time.Millisecond
	}
	return rand.N(min(first<<min(c.throttles-1, 5), longest))
}
