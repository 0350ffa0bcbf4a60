// Package pacing shares a cloud account's rate limits with other clusters, whose servers we cannot talk to.
//
// A write needs several calls within a few seconds. If every server retries every call, each gets a few through, runs
// out of time and starts again, and the account finishes nothing. So while the cloud throttles, work that has not begun
// sends one call at a time, ever more seldom, and work that has got a call through retries until it is done.
package pacing

import (
	"math/rand/v2"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	firstPause = 250 * time.Millisecond
	growth     = 4
	// shortPause bounds the pauses that one turn can cause, so that the next still gets to try.
	shortPause = 3 * time.Second
	// longPause lets 500 servers offer an account about as many calls as it can finish the work for.
	longPause = 30 * time.Second
	// memory is how long after a pause the throttling is taken to be over.
	memory = time.Minute
)

// Gate remembers throttling from one turn to the next. The zero value is open.
type Gate struct {
	mu      sync.Mutex
	pause   time.Duration
	opensAt time.Time
	// scarce are the APIs that have throttled a call at the gate, and answered none since.
	// A pointer keeps the structs that hold a Gate comparable.
	scarce *sets.Set[string]
	// throttled is the operation that was throttled last, and throttledAt when.
	throttled   string
	throttledAt time.Time
}

// OpensIn is how long until the next call may be tried.
func (g *Gate) OpensIn() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	return max(0, time.Until(g.opensAt))
}

// ThrottledLately reports whether a call was throttled in the last minute, be it one that did not wait here.
func (g *Gate) ThrottledLately() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return time.Since(g.throttledAt) < memory
}

// guarded reports whether a turn must get one call through before it sends others.
func (g *Gate) guarded() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return time.Since(g.opensAt) < memory
}

func (g *Gate) isScarce(api string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.scarce != nil && g.scarce.Has(api)
}

func (g *Gate) noteThrottle(operation string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.throttled, g.throttledAt = operation, time.Now()
}

// shut starts the next pause. Calls that were throttled side by side count once.
func (g *Gate) shut(api string, longest time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	since := time.Since(g.opensAt)
	if since >= memory {
		g.pause, g.scarce = 0, new(sets.New[string]())
	}
	g.scarce.Insert(api)
	if since >= 0 {
		g.pause = min(max(growth*g.pause, firstPause), longest)
		g.opensAt = time.Now().Add(g.pause/2 + rand.N(g.pause))
	}
}

func (g *Gate) noteAnswer(api string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.scarce != nil {
		g.scarce.Delete(api)
	}
}

func (g *Gate) open() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.opensAt = time.Time{}
}
