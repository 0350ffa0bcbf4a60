package publish

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
)

// heldLease is the Lease, from acquiring the Lock to releasing it.
type heldLease struct {
	lock *Lock
	// ctx ends when the lock is lost or released. It is not derived from the client's
	// request, whose connection may run through the balancer being closed.
	ctx context.Context
	end context.CancelCauseFunc
	// work ends with ctx, or earlier if an emergency preempts the holder.
	work      context.Context
	emergency bool

	expiry     *time.Timer
	renewed    atomic.Pointer[time.Time]
	background sync.WaitGroup
}

// startRenewing keeps the Lease, which a write sent at the given time has acquired.
func (l *Lock) startRenewing(sent time.Time, emergency bool) *heldLease {
	h := &heldLease{lock: l, emergency: emergency}
	h.ctx, h.end = context.WithCancelCause(context.Background())
	p := l.priority
	p.update(func() {
		h.work, p.preempt = context.WithCancelCause(h.ctx)
		p.exempt, p.remote = emergency, false
	})
	h.renewed.Store(&sent)
	h.expiry = time.AfterFunc(holdWithoutRenewal-time.Since(sent), func() { h.end(ErrLockLost) })
	h.background.Go(h.renew)
	h.background.Go(h.watchRequests)
	return h
}

// err is nil while the lock is certainly ours. It reads the clock itself, since
// a process that was stopped may run for a moment before its timers fire.
func (h *heldLease) err() error {
	if time.Since(*h.renewed.Load()) >= holdWithoutRenewal {
		h.end(ErrLockLost)
	}
	return context.Cause(h.ctx)
}

func (h *heldLease) renew() {
	for sleep(h.ctx, renewEvery); h.err() == nil; sleep(h.ctx, renewEvery/2) {
		sent := time.Now()
		switch err := h.rewrite(h.ctx, h.lock.identity); {
		case err == nil:
			h.renewed.Store(&sent)
			h.expiry.Reset(holdWithoutRenewal - time.Since(sent))
		case errors.Is(err, ErrLockLost):
			h.end(err)
		}
	}
}

// rewrite renews or frees the Lease if it still names us.
func (h *heldLease) rewrite(ctx context.Context, holder string, edits ...func(*coordinationv1.Lease)) error {
	ctx, cancel := context.WithTimeout(ctx, renewEvery)
	defer cancel()
	err := h.lock.write(ctx, holder, edits...)
	if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return err
	}
	if err := h.lock.read(ctx); err != nil {
		return err
	}
	if h.lock.holder() != h.lock.identity {
		return ErrLockLost
	}
	return h.lock.write(ctx, holder, edits...)
}

func (h *heldLease) release() {
	h.end(context.Canceled)
	h.expiry.Stop()
	h.background.Wait()
	if h.lock.holder() == h.lock.identity {
		if err := h.rewrite(context.Background(), "", h.lock.reserve); err != nil {
			klog.ErrorS(err, "Could not free the lock, so other replicas must wait for it to expire")
		}
	}
	h.lock.releasedAt = time.Now()
	h.lock.local.Release(1)
	if !h.emergency {
		h.lock.queue.Release(1)
	}
}
