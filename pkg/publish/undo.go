package publish

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
)

// Undone is the error of a write that failed after it had begun to change the world.
type Undone struct {
	Cause error
	// Left is what the undo could not finish.
	Left []string
	// Unanswered is true if the call that failed may yet take effect.
	Unanswered bool
}

func (u *Undone) Error() string {
	if len(u.Left) > 0 {
		return fmt.Sprintf("%v. The spec is unchanged, but the undo has not finished and repair will continue it (%s)",
			u.Cause, strings.Join(u.Left, "; "))
	}
	if u.Unanswered {
		return fmt.Sprintf("%v. The write was undone. That call got no answer: should it take effect late, repair will undo it too", u.Cause)
	}
	return fmt.Sprintf("%v. The write was undone, and nothing has changed", u.Cause)
}

func (u *Undone) Unwrap() error { return u.Cause }

// Revert ends a write that has failed, at any stage before Finish, and returns the error for the client.
// It takes the endpoints that the write touched back to their baselines, and reports whether there were any.
func (t *Txn) Revert(record storagev1.Record, cause error) (undone bool, err error) {
	if errors.Is(cause, ErrOutcomeUnknown) {
		// Whoever next takes the lock fences the commit off, and finds out.
		t.ledger.Writing = t.inFlight()
		t.ledger.keepMemory(t.runs)
		return false, cause
	}
	tried := t.runs
	targets := t.undoTargets()
	ctx, cancel := t.interruptible(1)
	defer cancel()
	t.runs, t.urgent = observeAll(ctx, t.snapshot.Families(), targets), nil
	for _, r := range t.runs {
		t.advance(ctx, r, pace{upTo: AfterCommit, wait: true})
	}
	t.ledger.settle(t.runs)
	t.ledger.Writing = nil
	if len(targets) == 0 {
		t.record(record, v1alpha1.OutcomeRefused, cause.Error())
		return false, cause
	}
	_, left := sumUp(t.runs)
	err = &Undone{Cause: cause, Left: left, Unanswered: slices.ContainsFunc(tried, func(r *run) bool { return r.unanswered })}
	t.record(record, v1alpha1.OutcomeUndone, err.Error())
	return true, err
}

// undoTargets lists what the write touched, last first. The ledger forgets what it only marked.
func (t *Txn) undoTargets() []target {
	if !t.executing {
		return nil
	}
	t.ledger.syncGoals(t.snapshot.Objects())
	t.ledger.keepMemory(t.runs)
	untouched := slices.Clone(t.urgent)
	var targets []target
	for _, r := range slices.Backward(t.runs) {
		if !r.touched {
			untouched = append(untouched, r.target)
			continue
		}
		t.ledger.mark(r.key, func(d *storagev1.Dirty) { d.Undoing = true })
		targets = append(targets, t.ledger.unfinished(r.key))
	}
	for _, marked := range untouched {
		if !marked.dirty {
			delete(t.ledger.Dirty, string(marked.key))
		}
	}
	return targets
}
