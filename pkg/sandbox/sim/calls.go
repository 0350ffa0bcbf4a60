package sim

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Call is one attempt at an API operation. A client's retry is another Call.
type Call struct {
	// Index is the call's place in the log, from 0.
	Index     int    `json:"index"`
	Service   string `json:"service"`
	Operation string `json:"operation"`
	// Resource names what the call is about, the same way in every run.
	Resource string `json:"resource,omitempty"`
	Write    bool   `json:"write,omitempty"`
	// Fault is what was injected.
	Fault Fault     `json:"fault,omitempty"`
	Start time.Time `json:"start"`
	// End is zero while the call is in flight.
	End time.Time `json:"end,omitzero"`
}

// String gives "service:Operation resource".
func (c Call) String() string {
	if c.Resource == "" {
		return c.Service + ":" + c.Operation
	}
	return c.Service + ":" + c.Operation + " " + c.Resource
}

// Calls logs API calls and injects faults into them. The zero value is ready, and
// safe for concurrent use. Hooks run with no lock held, so they may inspect the
// simulator, and they run concurrently if the calls do.
type Calls struct {
	mu        sync.Mutex
	log       []*Call
	latency   time.Duration
	rules     []Rule
	intercept func(Call) Fault
	after     func(Call)
}

// Do makes one call: it logs it, picks its fault, waits out the latency, and runs
// effect unless the fault prevents that. The simulator turns the fault that Do
// returns into its own kind of reply. An error means that ctx ended, before or
// after the effect, and that the caller gets no reply.
func (c *Calls) Do(ctx context.Context, call Call, effect func(Fault)) (Fault, error) {
	if err := ctx.Err(); err != nil {
		return NoFault, err
	}
	entry := &call
	defer c.finish(entry)
	fault, latency := c.begin(entry)
	if fault == Hang {
		<-ctx.Done()
	}
	if err := sleep(ctx, latency); err != nil {
		return fault, err
	}
	if fault.TakesEffect() {
		effect(fault)
		c.notify(entry)
	}
	return fault, ctx.Err()
}

func (c *Calls) begin(entry *Call) (Fault, time.Duration) {
	c.mu.Lock()
	entry.Index, entry.Start = len(c.log), time.Now()
	entry.Fault = c.applyRules(*entry)
	c.log = append(c.log, entry)
	call, intercept, latency := *entry, c.intercept, c.latency
	c.mu.Unlock()

	if intercept == nil {
		return call.Fault, latency
	}
	fault := intercept(call)
	c.mu.Lock()
	defer c.mu.Unlock()
	if fault != NoFault {
		entry.Fault = fault
	}
	return entry.Fault, latency
}

func (c *Calls) notify(entry *Call) {
	c.mu.Lock()
	call, after := *entry, c.after
	c.mu.Unlock()
	if after != nil {
		after(call)
	}
}

func (c *Calls) finish(entry *Call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry.End = time.Now()
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Intercept sets the hook that sees each call before its effect. A fault that it
// returns wins over the rules. Nil removes it.
func (c *Calls) Intercept(hook func(Call) Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.intercept = hook
}

// AfterEffect sets the hook that runs between a call's effect and its reply. If
// the hook ends the caller's context, the reply is lost. Nil removes it.
func (c *Calls) AfterEffect(hook func(Call)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.after = hook
}

// SetLatency makes every call wait this long before its effect.
func (c *Calls) SetLatency(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latency = d
}

// Log returns the calls since the last Reset, in the order in which they began.
func (c *Calls) Log() []Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	log := make([]Call, len(c.log))
	for i, call := range c.log {
		log[i] = *call
	}
	return log
}

// Writes returns the logged calls that tried to change something.
func (c *Calls) Writes() []Call {
	return slices.DeleteFunc(c.Log(), func(call Call) bool { return !call.Write })
}

// Reset empties the log. Hooks, rules and latency stay.
func (c *Calls) Reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.log = nil
}

// RoundTripsInSeries is the function of that name, applied to the whole log.
func (c *Calls) RoundTripsInSeries() int { return RoundTripsInSeries(c.Log()) }

// RoundTripsInSeries is the length of the longest chain of finished calls that do
// not overlap. Set a latency first: calls that take no time never overlap.
func RoundTripsInSeries(calls []Call) int {
	byEnd := slices.SortedFunc(slices.Values(calls), func(a, b Call) int { return a.End.Compare(b.End) })
	var length int
	var busyUntil time.Time
	for _, call := range byEnd {
		if !call.End.IsZero() && !call.Start.Before(busyUntil) {
			length++
			busyUntil = call.End
		}
	}
	return length
}
