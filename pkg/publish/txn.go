package publish

import (
	"cmp"
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/internal/pacing"
)

// wrapUpTime bounds each of the last acts of a transaction, which run even if its budget is spent.
const wrapUpTime = 2 * time.Second

// Txn is one write or one repair, with the lock held and the ledger as read under it.
//
// A write calls Follow, Observe, Preflight and Execute, stores its object, and calls Finish
// and Conclude. After an error it calls Revert instead. Either way it calls End.
type Txn struct {
	*Engine
	// ctx ends when the lock is lost, and work also when an emergency needs it. The commit and the bookkeeping use ctx.
	ctx, work context.Context
	turn      *pacing.Turn
	// held is nil in a preview.
	held     *heldLease
	deadline time.Time
	// commitBy leaves time to undo whatever comes before the commit.
	commitBy time.Time
	ledger   *ledger
	// editing guards the ledger while endpoints close side by side. A mutex, held across I/O, would stop a fake clock.
	editing  chan struct{}
	snapshot Snapshot
	// The pointer keeps Txn comparable, as it was released.
	*writeState
}

// writeState is how far a Txn's write has got.
type writeState struct {
	write Mutation
	// runs are the write's endpoints that have been observed, and urgent those that will be after the commit.
	runs   []*run
	urgent []target
	// executing is true once the ledger has been marked.
	executing bool
}

// Acquire takes the lock, waiting for half of the budget at most. From then on,
// the end of ctx cancels nothing. The caller must call End.
func (e *Engine) Acquire(ctx context.Context) (*Txn, error) { return e.begin(ctx, e.Lock.acquire) }

// AcquireFirst is Acquire for an emergency: the holder gives way, on any replica, and other waiters stand back.
// The Txn cannot itself be preempted until Finish has closed its urgent moves, or Observe is given no emergency.
func (e *Engine) AcquireFirst(ctx context.Context) (*Txn, error) {
	return e.begin(ctx, e.Lock.acquireFirst)
}

func (e *Engine) begin(ctx context.Context, acquire func(context.Context) (*heldLease, error)) (*Txn, error) {
	budget := e.Budget
	if deadline, ok := ctx.Deadline(); ok {
		budget = min(budget, time.Until(deadline)*9/10)
	}
	// The last tenth is for status, the ledger and the lock.
	deadline := time.Now().Add(budget * 9 / 10)
	waiting, cancel := context.WithTimeout(ctx, budget/2)
	defer cancel()
	held, err := acquire(waiting)
	if err != nil {
		return nil, err
	}
	turn := e.newWriteTurn()
	if held.emergency {
		turn.Admit()
	}
	return e.open(held, deadline, turn, pacing.Eager)
}

// Preview returns a Txn without the lock, for a dry run. It can only Observe, Preflight and Plan.
func (e *Engine) Preview(ctx context.Context, snapshot Snapshot) (t *Txn, err error) {
	deadline := time.Now().Add(e.Budget)
	turn := e.newWriteTurn()
	ctx = pacing.Eager(pacing.With(ctx, turn))
	t = &Txn{
		Engine: e, ctx: ctx, work: ctx, turn: turn,
		deadline: deadline, commitBy: deadline, snapshot: snapshot, writeState: &writeState{},
	}
	t.ledger, err = loadLedger(ctx, e.Client)
	return t, err
}

// open makes a Txn whose calls to the cloud are part of the turn, on the given terms.
func (e *Engine) open(held *heldLease, deadline time.Time, turn *pacing.Turn, terms func(context.Context) context.Context) (*Txn, error) {
	t := &Txn{
		Engine: e, ctx: terms(pacing.With(held.ctx, turn)), work: terms(pacing.With(held.work, turn)), turn: turn,
		held: held, deadline: deadline, editing: make(chan struct{}, 1), writeState: &writeState{},
	}
	ctx, cancel := t.Within(0.5)
	defer cancel()
	var err error
	if t.ledger, err = loadLedger(ctx, e.Client); err == nil && t.ledger.Writing != nil {
		err = t.takeOver(ctx)
	}
	if err != nil {
		held.release()
		return nil, err
	}
	return t, nil
}

// takeOver ends the write of a holder that died. Its commit may still be on
// its way, so the stored objects can be trusted only once that is fenced off.
func (t *Txn) takeOver(ctx context.Context) error {
	interrupted := *t.ledger.Writing
	if interrupted.Action != ActionRepair {
		if err := t.Specs.Fence(ctx, interrupted.Owner); err != nil {
			return fmt.Errorf("fence off an interrupted write to %s: %w", interrupted.Owner, err)
		}
	}
	for key := range t.ledger.Dirty {
		t.ledger.markOutcomeUnknown(Key(key))
	}
	t.ledger.Writing = nil
	t.record(interrupted, v1alpha1.OutcomeInterrupted,
		"the server stopped before it had finished; repair brings the cluster to the stored spec")
	return nil
}

// Follow gives the Txn the stored objects, which must have been read after Acquire.
func (t *Txn) Follow(snapshot Snapshot) {
	t.snapshot, t.commitBy = snapshot, time.Now().Add(time.Until(t.deadline)*6/10)
	t.ledger.syncGoals(snapshot.Objects())
}

// loadOrEnd follows the stored objects as they are now. If they cannot be read, it ends the Txn.
func (t *Txn) loadOrEnd() error {
	ctx, cancel := t.Within(0.5)
	defer cancel()
	snapshot, err := t.Specs.Load(ctx)
	if err != nil {
		t.End()
		return err
	}
	t.Follow(snapshot)
	return nil
}

// End saves the ledger and frees the lock.
func (t *Txn) End() {
	defer t.held.release()
	if t.snapshot == nil {
		return // A write that was taken over stays on record until its endpoints have been aimed at the stored objects.
	}
	ctx, cancel := context.WithTimeout(t.held.ctx, wrapUpTime)
	defer cancel()
	if err := t.ledger.save(ctx, t.Client, t.held); err != nil {
		klog.ErrorS(err, "Could not close the ledger; repair will observe its endpoints again")
	}
}

// Within returns a context that lasts for a share of the time that is left, and only while the lock is ours.
func (t *Txn) Within(share float64) (context.Context, context.CancelFunc) {
	return context.WithTimeout(t.ctx, time.Duration(share*float64(time.Until(t.deadline))))
}

// interruptible is Within for work that gives way to an emergency.
func (t *Txn) interruptible(share float64) (context.Context, context.CancelFunc) {
	return context.WithTimeout(t.work, time.Duration(share*float64(time.Until(t.deadline))))
}

func (t *Txn) beforeCommit() (context.Context, context.CancelFunc) {
	return context.WithDeadline(t.work, t.commitBy)
}

// pace says how far a run may go.
type pace struct {
	upTo Phase
	// wait says whether to sit out short waits.
	wait bool
}

// advance takes steps until none is left, one fails, it must wait, or it is interrupted.
func (t *Txn) advance(ctx context.Context, r *run, p pace) {
	defer r.ignoreCancellation(ctx)
	for step, ok := r.next(); ok && !r.paused && step.phase <= p.upTo; step, ok = r.next() {
		if step.kind == change {
			t.change(ctx, r, step)
		} else if !p.wait || !r.await(ctx, step, p.upTo) {
			return
		}
	}
}

// change takes one step, once the ledger holds all that a successor would need.
func (t *Txn) change(ctx context.Context, r *run, step Step) {
	r.try(ctx, step.needs)
	if r.err != nil {
		return
	}
	var err error
	t.editLedger(func() {
		t.ledger.keep(r)
		t.ledger.noteChanging(r)
		err = t.ledger.save(ctx, t.Client, t.held)
	})
	if err = cmp.Or(err, t.held.err(), interruption(ctx)); err != nil {
		r.fail(step.Says, err)
		return
	}
	r.touched = true
	r.take(ctx, step)
	if r.err != nil {
		r.unanswered = Unanswered(r.err)
		t.editLedger(func() { t.ledger.markOutcomeUnknown(r.key) })
		return
	}
	klog.InfoS("Changed an endpoint", "endpoint", r.key, "object", r.owner, "step", step.Says)
	r.done = append(r.done, step.Says)
	r.replan(ctx)
}

func (t *Txn) editLedger(edit func()) {
	t.editing <- struct{}{}
	defer func() { <-t.editing }()
	edit()
}

// WriteStatus hands the findings to a writer of status, even if the budget is spent, and reports
// whether it succeeded. A failure changes no outcome, and repair makes up for it.
func (t *Txn) WriteStatus(write func(context.Context, Findings) error) bool {
	return t.writeStatus(write, t.Findings()) == nil
}

func (t *Txn) writeStatus(write func(context.Context, Findings) error, found Findings) error {
	ctx, cancel := context.WithTimeout(t.ctx, wrapUpTime)
	defer cancel()
	err := write(ctx, found)
	if err != nil {
		klog.ErrorS(err, "Could not update status")
	}
	return err
}

func (t *Txn) record(record storagev1.Record, outcome v1alpha1.Outcome, message string) {
	record.Time, record.Outcome, record.Message = metav1.Now(), outcome, message
	t.ledger.record(record)
	t.Observer.Recorded(record)
}
