package publish

import (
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
		return fmt.Sprintf("%v. The spec is unchanged, but the undo has not finished and repair will continue it (%s)", u.Cause, strings.Join(u.Left, "; "))
	}
	if u.Unanswered {
		return fmt.Sprintf("%v. The write was undone. That call got no answer: should it take effect late, repair will undo it too", u.Cause)
	}
	return fmt.Sprintf("%v. The write was undone, and nothing has changed", u.Cause)
}

func (u *Undone) Unwrap() error { return u.Cause }

// undo takes the endpoints that the write touched back to the stored spec.
func (t *Txn) undo(w Write, tried []*run, cause error) error {
	t.ledger.follow(t.snapshot.Objects())
	t.ledger.keepMemory(tried)
	var targets []target
	for _, r := range slices.Backward(tried) {
		entry := t.ledger.Dirty[string(r.key)]
		switch {
		case r.touched:
			t.ledger.mark(r.key, func(d *storagev1.Dirty) { d.Undoing = true })
			targets = append(targets, t.ledger.target(r.key, entry.Owner, Goal(entry.Unclaimed)))
		case !r.dirty:
			delete(t.ledger.Dirty, string(r.key))
		}
	}
	if len(targets) == 0 {
		t.ledger.Writing = nil
		return t.Refuse(w.Record, cause)
	}
	ctx, cancel := t.within(1)
	defer cancel()
	runs := observeAll(ctx, t.snapshot.Families(), targets)
	for _, r := range runs {
		t.advance(ctx, r, pace{upTo: AfterCommit, patient: true})
	}
	_ = t.report(t.snapshot.Report, t.ledger.findings(runs))
	t.ledger.settle(runs)
	t.ledger.Writing = nil
	_, left := sumUp(runs)
	undone := &Undone{Cause: cause, Left: left, Unanswered: slices.ContainsFunc(tried, func(r *run) bool { return r.unanswered })}
	t.record(w.Record, v1alpha1.OutcomeUndone, undone.Error())
	return undone
}
