package publish

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cloud-ingress/apiserver/pkg/internal/pacing"
)

// ErrThrottled marks a call that the cloud throttled, or a failure for lack of time after throttling had used it up.
var ErrThrottled = errors.New("the cloud's throttling had used up the time")

// RetryAfter is how long until the next ordinary write may call the cloud.
// It is zero unless writes have been throttled.
func (e *Engine) RetryAfter() time.Duration { return e.writes.OpensIn() }

// gateTimeout is how long work may wait for its first call to get through, and still have time for the others.
func (e *Engine) gateTimeout() time.Duration { return e.Budget / 5 }

func (e *Engine) newWriteTurn() *pacing.Turn { return e.writes.NewTurn(e.gateTimeout()) }

// rootCause names the real cause of a failure before the commit, which may not be the call that happened to be last.
// An interrupted write fails even if no call has.
func rootCause(ctx context.Context, err error) error {
	if cause := interruption(ctx); cause != nil {
		return cause
	}
	if err != nil && pacing.WasThrottled(ctx) && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("%w; %w", err, ErrThrottled)
	}
	return err
}
