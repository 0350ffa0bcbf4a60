package commit

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/klog/v2"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/admin"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/api"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

func (w *Write) createsLockdown() bool { return w.Old == nil && isLockdown(w.owner()) }

// lockDown is transact for a new Lockdown, which nothing can refuse or undo. It is stored, and closes
// what it can, before it has the lock.
func (w *Write) lockDown(ctx context.Context) error {
	// The request's deadline still counts, but not a client that has left.
	ctx, cancel := withoutCancel(ctx)
	defer cancel()
	unlocked, cancel := context.WithTimeout(ctx, w.path.Budget/4)
	defer cancel()

	// Store. What cannot be read only costs the shortcut.
	before, ledger := w.path.readUnlocked(unlocked)
	if err := w.checkCount(before); err != nil {
		return toStatus(err)
	}
	if err := w.storeLockdown(unlocked); err != nil {
		return err
	}

	// Close what the ledger remembers, while the lock's holder gives way.
	var unconfirmed []publish.Key
	var closing sync.WaitGroup
	if before != nil && ledger != nil && !w.path.CloseAPILast {
		closing.Go(func() {
			unconfirmed = w.path.Engine.CloseFromMemory(unlocked, before.families, before.asStored(), ledger)
		})
	}
	txn, err := w.lock(ctx)
	closing.Wait()
	if err != nil {
		warn(ctx, fmt.Sprintf("the Lockdown is stored, and closing is pending: %v; repair will keep trying", err))
		return nil
	}
	defer txn.End()

	// Finish: check those, and close the rest. The Lockdown may have been deleted already.
	if w.snapshot.lockdown != nil {
		w.enforceLockdown(ctx, txn, unconfirmed)
		w.finish(ctx, txn)
	}
	return nil
}

// readUnlocked reads the stored objects and the ledger without the lock. Either is nil if that fails.
func (p *Path) readUnlocked(ctx context.Context) (s *snapshot, ledger *storagev1.Ledger) {
	ctx, cancel := context.WithTimeout(ctx, listingTimeout)
	defer cancel()
	var reads errgroup.Group
	reads.Go(func() (err error) { s, err = p.read(ctx); return err })
	reads.Go(func() (err error) { ledger, err = publish.ReadLedger(ctx, p.Client); return err })
	if err := reads.Wait(); err != nil {
		klog.ErrorS(err, "Could not read the state before a Lockdown")
	}
	return s, ledger
}

func (w *Write) storeLockdown(ctx context.Context) (err error) {
	if w.effects, err = effectsOf(ctx, w); err != nil {
		return toStatus(err)
	}
	w.stampHold(ctx)
	closing := []v1alpha1.EndpointStatus{{Name: "cluster", State: v1alpha1.EndpointPending, Message: "closing"}}
	w.New.SetConditions(conditionsOf(w.New, closing, nil))
	switch w.stored, err = w.store(ctx, clone(w.New), nil); {
	case err == nil || storage.IsExist(err):
		return err
	default:
		// This finds out whether the first attempt landed, and tries again if not.
		return toStatus(w.commit(ctx, w.New))
	}
}

// enforceLockdown gives the Txn all that the Lockdowns cover.
func (w *Write) enforceLockdown(ctx context.Context, txn *publish.Txn, unconfirmed []publish.Key) {
	w.warnOfLockdown(ctx)
	keys := w.snapshot.lockdown.keys
	if i := slices.Index(keys, api.Family); i >= 0 && w.path.CloseAPILast {
		txn.Enforce(w.record(ctx), keys[:i])
		txn.FinishWithin(0.5)
		txn.WriteStatus(w.snapshot.Report)
		keys = keys[i:]
	}
	txn.Enforce(w.record(ctx), keys, unconfirmed...)
}

func withoutCancel(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithDeadline(context.WithoutCancel(ctx), deadline)
	}
	return context.WithoutCancel(ctx), func() {}
}

// warnOfLockdown says what would have refused another write. It goes by status, since a Lockdown waits for nothing.
func (w *Write) warnOfLockdown(ctx context.Context) {
	if err := w.snapshot.lockdown.listErr; err != nil {
		warn(ctx, fmt.Sprintf("routers may still be public, because not all could be listed: %v; repair will keep trying", err))
	}
	seen := w.snapshot.lastObserved()
	works := func(claim publish.Claim) bool { return seen[claim.Key].Serving() }
	if slices.Contains(w.snapshot.lockdown.keys, api.Family) && !slices.ContainsFunc(w.Claimed(admin.Family), works) {
		warn(ctx, "this may lock everyone out: no admin endpoint is working, so the API will be reachable only from the cluster's network")
	}
}

// applyLockdown has the Txn go on as if this write of a Lockdown were stored: it closes what a new one
// covers, or reopens what the last one leaves. For any other write it does nothing.
func (w *Write) applyLockdown(ctx context.Context, txn *publish.Txn) {
	if !isLockdown(w.owner()) || w.Old != nil && w.New != nil {
		return
	}
	after := *w.snapshot
	after.entries = slices.DeleteFunc(slices.Clone(after.entries), func(e *entry) bool { return e.owner() == w.owner() })
	if w.New != nil {
		after.entries = append(after.entries, &entry{kind: w.kind, object: w.New})
	}
	after.resolve(ctx, w.path)
	w.snapshot = &after
	txn.Follow(w.snapshot)
	switch {
	case w.New != nil:
		w.warnOfLockdown(ctx)
		txn.Enforce(w.record(ctx), after.lockdown.keys)
	case after.lockdown != nil:
		warn(ctx, fmt.Sprintf("the cluster stays closed: there is still %s", after.lockdown))
	default:
		txn.Enforce(w.record(ctx), slices.SortedFunc(slices.Values(txn.Reopened()), inWriteOrder))
	}
}

// updateEveryStatus is for a Lockdown, whose endpoints are other objects' too.
func (w *Write) updateEveryStatus(ctx context.Context, found publish.Findings) error {
	current, err := w.path.load(ctx)
	if err != nil {
		return err
	}
	if err := current.Report(ctx, found); err != nil || w.New == nil {
		return err
	}
	stored, err := w.kind.find(ctx, w.key)
	if stored != nil {
		w.stored = stored
	}
	return err
}
