package commit

import (
	"context"
	"fmt"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// transact changes the world and stores the object, or does neither.
func (w *Write) transact(ctx context.Context, try attempt) (err error) {
	// Lock. From here on a client that leaves cancels nothing: its connection may run through what is being closed.
	txn, err := w.lock(ctx)
	if err != nil {
		return toStatus(err)
	}
	defer txn.End()
	if unchanged, err := w.recompute(ctx, try); err != nil || unchanged {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	defer func() {
		if err != nil {
			err = w.revert(ctx, txn, err)
		}
	}()

	// Observe, and guard. Nothing has changed when this ends.
	if err := w.admit(ctx, txn); err != nil {
		return err
	}

	// Apply the steps that can be undone.
	if err := txn.Execute(); err != nil {
		return err
	}

	// Store. This is the commit: nothing after it can fail the write.
	w.warnUnsettled(ctx, txn.Findings())
	storing, cancel := txn.Within(0.5)
	defer cancel()
	if err := w.commit(storing, w.observed(w.New, txn.Findings())); err != nil {
		return err
	}

	// Finish the steps that cannot be undone, and say how far they came.
	w.applyLockdown(ctx, txn)
	w.finish(ctx, txn)
	return nil
}

// lock takes the lock, ahead of everyone else if the write is an emergency, and reads the stored objects under it.
func (w *Write) lock(ctx context.Context) (*publish.Txn, error) {
	acquire := w.path.Engine.Acquire
	if w.hasPriority(ctx) {
		acquire = w.path.Engine.AcquireFirst
	}
	txn, err := acquire(ctx)
	if err != nil {
		return nil, err
	}
	loading, cancel := txn.Within(0.5)
	defer cancel()
	if w.snapshot, err = w.path.load(loading); err != nil {
		txn.End()
		return nil, err
	}
	txn.Follow(w.snapshot)
	return txn, nil
}

// recompute works the write out again, if another came first.
func (w *Write) recompute(ctx context.Context, try attempt) (unchanged bool, err error) {
	if w.snapshot.isCurrent(w.owner(), w.Old) {
		return false, nil
	}
	return w.computeUpdate(ctx, try)
}

// admit is all that may refuse a write before its first change.
func (w *Write) admit(ctx context.Context, txn *publish.Txn) error {
	if err := w.admitDeletion(ctx); err != nil {
		return err
	}
	if err := w.diff(ctx); err != nil {
		return err
	}
	w.earlierEdits = txn.Edits(w.owner())
	// What the specs alone forbid is refused before the cloud is asked anything.
	if err := w.guard(ctx, nil); err != nil {
		return err
	}
	w.stampHold(ctx)
	if len(w.moves) > 0 {
		warn(ctx, w.after.Warnings...)
	}
	seen, err := txn.Observe(w.forEngine(ctx))
	if err != nil {
		return err
	}
	if err := w.guard(ctx, seen); err != nil {
		return err
	}
	if err := w.guardLockout(ctx, seen); err != nil {
		return err
	}
	if err := w.skipTakebacks(ctx, txn, seen); err != nil {
		return err
	}
	return txn.Preflight()
}

func (w *Write) finish(ctx context.Context, txn *publish.Txn) {
	txn.Finish()
	w.noteEdits(txn, true)
	statusWritten := txn.WriteStatus(w.updateStatus)
	warn(ctx, txn.Conclude(statusWritten)...)
}

func (w *Write) revert(ctx context.Context, txn *publish.Txn, cause error) error {
	undone, err := txn.Revert(w.record(ctx), cause)
	if undone {
		txn.WriteStatus(w.snapshot.Report)
	}
	return toStatus(err)
}

// dryRun admits the write without the lock, and answers with its plan.
func (w *Write) dryRun(ctx context.Context) (err error) {
	if w.snapshot, err = w.path.load(ctx); err != nil {
		return err
	}
	preview, err := w.path.Engine.Preview(ctx, w.snapshot)
	if err != nil {
		return err
	}
	if err := w.admit(ctx, preview); err != nil {
		return err
	}
	w.applyLockdown(ctx, preview)
	plan, warnings := preview.Plan()
	for i, step := range plan {
		warn(ctx, fmt.Sprintf("%s%d: %s", v1alpha1.PlanWarningPrefix, i+1, step))
	}
	warn(ctx, warnings...)
	w.stored = w.observed(w.New, preview.Findings())
	if w.stored == nil {
		w.stored = clone(w.Old)
	}
	w.stored.Observed().Plan = plan
	return nil
}
