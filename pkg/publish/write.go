package publish

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
)

// Mutation is a change to one object, and what it means for the world.
type Mutation struct {
	// Record is its entry in the history, without time and outcome.
	Record storagev1.Record
	// Object is the object as it will be stored.
	Object Object
	// Moves are taken in order, so the one that is hardest to undo goes last.
	Moves []Move
	// Released are the endpoints among them that the object claims now, and will not once it is stored.
	Released []Key
	// Dependencies are other endpoints that the guards need. They are observed, and never changed.
	Dependencies []Claim
	// Cancelled are endpoints whose unfinished work ends with the commit.
	Cancelled []Key
	// Emergency commits first, and undoes nothing.
	Emergency bool
}

// Move takes one endpoint to a new goal.
type Move struct {
	Key  Key
	Goal Goal
	// Was is the goal that the object has for the endpoint now, if any.
	Was Goal
	// Urgent moves of an emergency are not even observed before the commit.
	Urgent bool

	// Deprecated: use Mutation.Released.
	Parting bool
}

// ErrOutcomeUnknown means that a commit may or may not have landed.
var ErrOutcomeUnknown = errors.New("it is not known whether the object was stored")

// Execute takes the steps that come before the commit. An emergency has none.
// First it writes down where each endpoint must go if the write is cut short.
func (t *Txn) Execute() error {
	t.turn.Admit() // What has begun is finished or undone.
	ctx, cancel := t.beforeCommit()
	defer cancel()
	if err := t.markDirty(ctx); err != nil || t.write.Emergency {
		return rootCause(ctx, err)
	}
	for _, r := range t.runs {
		t.advance(ctx, r, pace{upTo: BeforeCommit, wait: true})
		if step, ok := r.next(); ok && step.phase == BeforeCommit && step.overdue != nil {
			r.fail(step.Says, step.overdue)
			if r.rushed {
				r.fail(step.Says, outOfTimeError{})
			}
		}
		if r.err != nil {
			return rootCause(ctx, r.err)
		}
	}
	return rootCause(ctx, t.held.err())
}

func (t *Txn) markDirty(ctx context.Context) error {
	t.executing = true
	claimants := claimantsOf(t.snapshot.Objects())
	// No spec will give the goals of the endpoints that the write lets go of.
	kept := claimantsOf([]Object{t.write.Object})
	maps.DeleteFunc(t.ledger.enforced, func(key Key, _ Goal) bool {
		return claimants[key].object.Owner == t.write.Record.Owner && kept[key].Goal == ""
	})
	found := map[Key]Goal{}
	for _, r := range t.runs {
		found[r.key] = r.found
		t.ledger.remember(r.key, r.view.memory())
	}
	for _, urgent := range t.urgent {
		// What cannot be noted cannot be observed either, and is reported then. It must not stop the emergency.
		if family, known := t.snapshot.Families()[urgent.key.Family()]; known {
			if memory, err := family.note(urgent); err == nil {
				t.ledger.remember(urgent.key, memory)
			}
		}
	}
	t.ledger.keepPausedGoals(claimants, t.write)
	for _, move := range t.write.Moves {
		t.ledger.begin(move.Key, t.write.Record.Owner, claimants[move.Key].object, found[move.Key])
		if slices.Contains(t.write.Released, move.Key) {
			// If nothing claims it later, the write was stored.
			t.ledger.mark(move.Key, func(d *storagev1.Dirty) { d.Unclaimed = string(move.Goal) })
		}
	}
	if err := t.ledger.checkRoom(); err != nil && !t.write.Emergency {
		return err
	}
	if len(t.write.Moves) > 0 {
		t.ledger.Writing = t.inFlight()
	}
	return t.ledger.save(ctx, t.Client, t.held)
}

func (t *Txn) inFlight() *storagev1.Record {
	record := abridged(t.write.Record)
	record.Time = metav1.Now()
	return &record
}

// Findings is how the write's endpoints stand.
func (t *Txn) Findings() Findings {
	found := t.ledger.findings(t.runs)
	for _, urgent := range t.urgent {
		found.Results[urgent.key] = Result{Owner: urgent.owner, State: v1alpha1.EndpointPending, Message: "closing"}
	}
	return found
}

// Finish takes the steps that follow the commit. Nothing can refuse the write any more.
func (t *Txn) Finish() {
	for _, move := range t.write.Moves {
		t.ledger.setGoal(move.Key, t.write.Record.Owner, move.Goal)
		t.ledger.noteAuthor(move.Key, t.write.Record.User)
	}
	for _, key := range t.write.Cancelled {
		delete(t.ledger.Dirty, string(key))
	}
	t.runs, t.urgent = append(t.closeNow(), t.runs...), nil
	ctx, cancel := t.interruptible(1)
	defer cancel()
	for _, r := range t.runs {
		t.ledger.noteLimit(r)
		r.resume(ctx)
		t.advance(ctx, r, pace{upTo: AfterCommit, wait: true})
	}
}

// FinishWithin is Finish in a share of the time that is left, for a write that has more to do.
func (t *Txn) FinishWithin(share float64) {
	deadline := t.deadline
	t.deadline = time.Now().Add(time.Duration(share * float64(time.Until(deadline))))
	t.Finish()
	t.deadline = deadline
}

// Conclude enters a finished write in the ledger, and returns warnings for the client.
// If its status could not be written, its endpoints stay dirty, so that repair writes it.
func (t *Txn) Conclude(statusWritten bool) (warnings []string) {
	t.ledger.keepMemory(t.runs)
	if statusWritten {
		t.ledger.settle(t.runs)
	}
	t.ledger.Writing = nil
	if outcome, left := sumUp(t.runs); len(t.write.Record.Changes) > 0 {
		t.record(t.write.Record, outcome, strings.Join(left, "; "))
	}
	return warningsOf(t.runs, false)
}
