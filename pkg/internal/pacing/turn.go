package pacing

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Turn is the calls of one write, or of one pass of repair. It is admitted once each scarce API that it needs has answered.
type Turn struct {
	gate *Gate
	// giveUpAt is the last moment at which admission would leave time for the work.
	giveUpAt     time.Time
	longestPause time.Duration

	mu       sync.Mutex
	admitted bool
	// queue is the calls at the gate, and probe the one of them that may try it.
	queue []*Call
	probe *Call
	tally Tally
	// changed is closed and replaced at each update.
	changed chan struct{}
}

// Tally is what became of a turn's calls.
type Tally struct {
	// Answered and Throttled count attempts.
	Answered, Throttled int
	// TurnedAway is true if a call was given up at the gate.
	TurnedAway bool
}

// NewTurn returns a turn that waits at the gate for no longer than timeout.
func (g *Gate) NewTurn(timeout time.Duration) *Turn {
	t := &Turn{gate: g, giveUpAt: time.Now().Add(timeout), longestPause: shortPause, changed: make(chan struct{})}
	if g.guarded() {
		t.longestPause = longPause
	}
	return t
}

// Admit lets the rest of the turn's calls past the gate.
func (t *Turn) Admit() { t.update(func() { t.admitted = true }) }

// Tally returns the counts so far.
func (t *Turn) Tally() Tally {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.tally
}

func (t *Turn) update(edit func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	edit()
	close(t.changed)
	t.changed = make(chan struct{})
}

// needsScarce reports whether a call to a scarce API is at the gate. The caller holds mu.
func (t *Turn) needsScarce() bool {
	return slices.ContainsFunc(t.queue, func(c *Call) bool { return t.gate.isScarce(c.api) })
}

// terms are how the calls under a context are paced.
type terms struct {
	turn          *Turn
	exempt, eager bool
}

type termsKey struct{}

func termsOf(ctx context.Context) terms {
	found, _ := ctx.Value(termsKey{}).(terms)
	return found
}

// With makes the calls under a context part of a turn. Calls outside any turn never wait at a gate.
func With(ctx context.Context, turn *Turn) context.Context {
	return context.WithValue(ctx, termsKey{}, terms{turn: turn})
}

// Exempt lets the calls under a context past the gate. They still count in its turn.
func Exempt(ctx context.Context) context.Context {
	exempted := termsOf(ctx)
	exempted.exempt = true
	return context.WithValue(ctx, termsKey{}, exempted)
}

// Eager is for calls that a client waits for. Once past the gate they are retried sooner than background work is.
func Eager(ctx context.Context) context.Context {
	hurried := termsOf(ctx)
	hurried.eager = true
	return context.WithValue(ctx, termsKey{}, hurried)
}

// NoteThrottle counts a throttled attempt that was not made through a Call.
func NoteThrottle(ctx context.Context) {
	if turn := termsOf(ctx).turn; turn != nil {
		turn.update(func() { turn.tally.Throttled++ })
	}
}

// WasThrottled reports whether the context's turn has lost time to throttling.
func WasThrottled(ctx context.Context) bool {
	turn := termsOf(ctx).turn
	return turn != nil && turn.Tally().Throttled > 0
}
