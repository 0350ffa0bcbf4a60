package publish

import (
	"context"
	"errors"
	"slices"

	"k8s.io/klog/v2"

	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/internal/pacing"
)

// CloseFromMemory closes, with no lock and no read of the cloud, each endpoint whose planner is a Closer. One that
// no spec enforces must be observed first, or nothing could reopen it. It returns those that it may have changed.
func (e *Engine) CloseFromMemory(
	ctx context.Context, families map[string]Family, objects []Object, stored *storagev1.Ledger,
) (unconfirmed []Key) {
	ctx = pacing.Exempt(pacing.Eager(pacing.With(ctx, e.newWriteTurn())))
	for key, claim := range claimantsOf(objects) {
		closeIt := families[key.Family()].closeFromMemory
		if closeIt == nil || claim.object.Paused {
			continue
		}
		sent, err := closeIt(ctx, stored.Memory[string(key)])
		if err != nil {
			klog.ErrorS(err, "Could not close an endpoint from memory; it is read first", "endpoint", key)
		}
		if sent || err != nil {
			unconfirmed = append(unconfirmed, key)
		}
	}
	return unconfirmed
}

// closeUnread keeps a Lockdown at the one call that closes an endpoint while the cloud throttles.
// The reads that an observation begins with would spend the account's calls, and the time, on
// something else. It returns the endpoints to observe now.
func (p *pass) closeUnread(ctx context.Context, due []target) ([]target, error) {
	i := slices.IndexFunc(due, p.canCloseUnread)
	if i < 0 || !p.gate.ThrottledLately() && !p.engine.writes.ThrottledLately() {
		return due, nil
	}
	open := due[i]
	err := p.locked(ctx, p.gate.NewTurn(0), func(t *Txn) error {
		if p.isStale(t) {
			return errStaleSnapshot
		}
		share := 1.0
		if slices.ContainsFunc(due, func(other target) bool { return other.closing && other.key != open.key }) {
			share = 0.25 // Routers and expiries are waiting, and may need no cloud.
		}
		ctx, cancel := t.interruptible(share)
		defer cancel()
		sent, err := t.snapshot.Families()[open.key.Family()].closeFromMemory(ctx, open.memory)
		if errors.Is(err, ErrThrottled) && !Unanswered(err) {
			return nil // It stays due, so the next pass follows at once.
		}
		if sent {
			klog.InfoS("Sent the close of an endpoint from memory", "endpoint", open.key, "err", err)
			t.ledger.markOutcomeUnknown(open.key)
		}
		slot := p.schedule.slots[open.key]
		// A call that only the deadline cut short has not been answered.
		// The read that confirms it waits its turn: if a whole account's did not, none would get through.
		slot.closed, slot.triedUnread = sent && err == nil, !errors.Is(rootCause(ctx, err), ErrThrottled)
		return errStaleSnapshot
	})
	return slices.Delete(due, i, i+1), err
}

// canCloseUnread leaves out an endpoint that only the ledger could reopen, until that has noted what it was.
func (p *pass) canCloseUnread(t target) bool {
	reopenable := p.ledger.isOverridden(t.key) || !t.unenforced
	return t.overridden && t.closing && t.dirty && reopenable && !p.schedule.slots[t.key].triedUnread &&
		p.snapshot.Families()[t.key.Family()].closeFromMemory != nil
}
