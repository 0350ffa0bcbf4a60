package publish

import (
	"context"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/internal/pacing"
)

// Write is a Mutation with callbacks.
//
// Deprecated: use Mutation, in which Witnesses are Dependencies and Abandons is Cancelled.
type Write struct {
	Record    storagev1.Record
	Moves     []Move
	Witnesses []Claim
	Abandons  []Key
	Emergency bool

	// Vet may refuse the write in the light of what was observed.
	Vet func(context.Context, map[Key]Observation) error
	// Commit stores the object, and Report updates its status.
	Commit, Report func(context.Context, Findings) error
}

// ErrInDoubt is ErrOutcomeUnknown.
//
// Deprecated: use ErrOutcomeUnknown.
var ErrInDoubt = ErrOutcomeUnknown

// Look is Read.
//
// Deprecated: use Read.
func Look(says string, run func(context.Context) error) Step { return Read(says, run) }

// Looking is Reading.
//
// Deprecated: use Reading.
func (p *Plan) Looking() bool { return p.Reading() }

// Clerical is MetadataOnly.
//
// Deprecated: use MetadataOnly.
func (s Step) Clerical(is bool) Step { return s.MetadataOnly(is) }

// Holder is Claimant.
//
// Deprecated: use Claimant.
func Holder(objects []Object, key Key) (Owner, bool) { return Claimant(objects, key) }

// Poke is Enqueue.
//
// Deprecated: use Enqueue.
func (r *Repairer) Poke(families ...string) { r.Enqueue(families...) }

// Begin takes the lock and reads the stored objects.
//
// Deprecated: use Acquire and Txn.Follow.
func (e *Engine) Begin(ctx context.Context) (*Txn, error) {
	t, err := e.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	return t, t.loadOrEnd()
}

// Snapshot is the stored objects as read under the lock.
//
// Deprecated: keep the one that was given to Follow.
func (t *Txn) Snapshot() Snapshot { return t.snapshot }

// Refuse enters a write that was refused on sight in the history, and returns the cause.
//
// Deprecated: use Revert.
func (t *Txn) Refuse(record storagev1.Record, cause error) error {
	t.record(record, v1alpha1.OutcomeRefused, cause.Error())
	return cause
}

// Apply changes the world and commits the object, or does neither. It returns warnings for the client.
//
// Deprecated: call Observe, Preflight, Execute, Finish and Conclude, and Revert on an error.
func (t *Txn) Apply(w Write) ([]string, error) {
	ctx, cancel := t.Within(1)
	defer cancel()
	err := t.vet(ctx, w)
	if err == nil {
		err = t.Execute()
	}
	if err == nil {
		err = w.Commit(ctx, t.Findings())
	}
	if err != nil {
		undone, err := t.Revert(w.Record, err)
		if undone {
			_ = t.WriteStatus(t.snapshot.Report)
		}
		return nil, err
	}
	t.Finish()
	return t.Conclude(t.WriteStatus(w.Report)), nil
}

// DryRun observes, checks and returns the plan. It takes no lock and changes nothing.
//
// Deprecated: use Preview.
func (e *Engine) DryRun(ctx context.Context, snapshot Snapshot, w Write) (plan, warnings []string, found Findings, err error) {
	t, err := e.Preview(ctx, snapshot)
	if err == nil {
		err = t.vet(ctx, w)
	}
	if err != nil {
		return nil, nil, found, err
	}
	plan, warnings = t.Plan()
	return plan, warnings, t.Findings(), nil
}

func (t *Txn) vet(ctx context.Context, w Write) error {
	mutation := Mutation{Record: w.Record, Moves: w.Moves, Dependencies: w.Witnesses, Cancelled: w.Abandons, Emergency: w.Emergency}
	for _, move := range w.Moves {
		if move.Parting {
			mutation.Released = append(mutation.Released, move.Key)
		}
	}
	seen, err := t.Observe(mutation)
	if err == nil {
		err = w.Vet(ctx, seen)
	}
	if err != nil {
		return err
	}
	return t.Preflight()
}

// NoteThrottle tells the write that runs under ctx, if there is one, that a call of its was throttled.
//
// Deprecated: cloud.Call does so itself.
func NoteThrottle(ctx context.Context) { pacing.NoteThrottle(ctx) }
