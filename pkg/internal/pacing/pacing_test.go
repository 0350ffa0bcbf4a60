package pacing_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/cloud-ingress/apiserver/pkg/internal/pacing"
)

const timeout = 5 * time.Second

// cloud throttles some of its APIs, and counts the attempts at each.
type cloud struct {
	mu         sync.Mutex
	throttling map[string]bool
	attempts   map[string]int
}

func (c *cloud) call(ctx context.Context, api string) (answered bool) {
	call := pacing.Begin(ctx, api, api+":Read")
	defer call.End()
	for call.Wait(ctx) && ctx.Err() == nil {
		time.Sleep(100 * time.Millisecond)
		c.mu.Lock()
		c.attempts[api]++
		c.mu.Unlock()
		if !c.throttling[api] {
			call.Answered()
			return true
		}
		time.Sleep(call.Throttled())
	}
	return false
}

// turn makes calls side by side as soon as the gate opens, and returns the attempts at each API.
func (c *cloud) turn(ctx context.Context, gate *pacing.Gate, apis ...string) map[string]int {
	time.Sleep(gate.OpensIn())
	ctx, cancel := context.WithTimeout(pacing.With(ctx, gate.NewTurn(timeout)), 3*timeout)
	defer cancel()
	c.attempts = map[string]int{}
	var calls sync.WaitGroup
	for _, api := range apis {
		calls.Go(func() { c.call(ctx, api) })
	}
	calls.Wait()
	return c.attempts
}

func TestOnlyOneCallToTheScarceAPITriesTheGate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, gate := NewWithT(t), &pacing.Gate{}
		c := &cloud{throttling: map[string]bool{"elb": true, "dns": true}}
		c.turn(t.Context(), gate, "elb", "elb", "dns", "ec2")

		c.throttling["dns"] = false
		c.turn(t.Context(), gate, "dns", "elb", "elb", "ec2")
		g.Expect(c.turn(t.Context(), gate, "dns", "elb", "elb", "ec2")).To(Equal(map[string]int{"elb": 1}), "an answer from another API admits nobody")

		c.throttling["elb"] = false
		g.Expect(c.turn(t.Context(), gate, "dns", "elb", "elb", "ec2")).To(Equal(map[string]int{"elb": 2, "dns": 1, "ec2": 1}))
		g.Expect(gate.OpensIn()).To(BeZero())
	})
}

func TestATurnThatNeedsNoScarceAPIGoesAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, c := &pacing.Gate{}, &cloud{throttling: map[string]bool{"elb": true}}
		c.turn(t.Context(), gate, "elb")
		NewWithT(t).Expect(c.turn(t.Context(), gate, "dns", "dns")).To(Equal(map[string]int{"dns": 2}))
	})
}
