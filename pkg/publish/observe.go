package publish

import (
	"errors"
	"slices"

	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
)

// Observation is an endpoint as a write finds it.
type Observation = Sighting

// Sighting is the name under which Observation was released. Other packages' signatures have it, so it stays the defined one.
type Sighting struct {
	// Met is the goal that the world meets. It is empty if the endpoint could not be observed.
	Met Goal
	// UnderWay is the goal of unfinished work, if Met may show no more than a step on the way there.
	UnderWay Goal
	// Reopens is true if it is closed only by a Lockdown, and no spec is enforced on it.
	Reopens bool
	Result
}

// Serving reports whether the endpoint was seen to be a way in from the internet.
func (o Observation) Serving() bool { return o.Report != nil && o.Report.Serving }

// Observe reads and plans the endpoints of a write, but for those of its urgent moves. It changes nothing.
func (t *Txn) Observe(w Mutation) (map[Key]Observation, error) {
	t.write, t.urgent = w, nil
	t.exempt(w.Emergency)
	if w.Emergency {
		t.turn.Admit()
	}
	var targets []target
	for _, move := range w.Moves {
		if move.Urgent {
			t.urgent = append(t.urgent, t.targetOf(move))
		} else {
			targets = append(targets, t.targetOf(move))
		}
	}
	moves := len(targets)
	for _, dependency := range w.Dependencies {
		targets = append(targets, t.ledger.target(dependency.Key, Owner{}, dependency.Goal))
	}
	ctx, cancel := t.beforeCommit()
	defer cancel()
	observed := observeAll(ctx, t.snapshot.Families(), targets)
	t.runs = observed[:moves:moves]

	err := rootCause(ctx, firstError(t.runs))
	// A dependency that throttling kept from being read calls for another try, not for a guard's refusal.
	if unread := rootCause(ctx, firstError(observed[moves:])); err == nil && !w.Emergency && errors.Is(unread, ErrThrottled) {
		err = unread
	}
	return t.ledger.observations(observed), err
}

// Observed is what the write found of the endpoints that it moves. After Finish it has the urgent ones too.
func (t *Txn) Observed() map[Key]Observation { return t.ledger.observations(t.runs) }

func (l *ledger) observations(runs []*run) map[Key]Observation {
	seen := map[Key]Observation{}
	for _, r := range runs {
		reopens := l.Overridden[string(r.key)].Reopening != ""
		seen[r.key] = Observation{Met: r.found, UnderWay: r.underWay, Reopens: reopens, Result: r.result()}
	}
	return seen
}

func (t *Txn) targetOf(move Move) target {
	object := t.write.Object
	next := t.ledger.target(move.Key, t.write.Record.Owner, move.Goal)
	next.was, next.urgent, next.beforeCommit, next.generation = move.Was, move.Urgent, true, object.Generation
	next.newClaim, next.emergency, next.limit = move.Was == "", t.write.Emergency, object.Limit
	switch {
	case !object.Paused:
	case !object.Held:
		next.stage = Changing
	case move.Goal == move.Was && !next.dirty:
		next.stage = Idle
	default:
		next.stage = Starting
	}
	if entry := t.ledger.Dirty[string(move.Key)]; entry.Progress != storagev1.ProgressReached && !entry.Drift &&
		!entry.AfterLockdown && t.ledger.lockdown == nil {
		next.underWay = Goal(entry.Unclaimed)
	}
	for _, other := range t.write.Moves {
		if other.Key.Family() == move.Key.Family() {
			next.unsettled = append(next.unsettled, other.Key.Name())
		}
	}
	return next
}

// Preflight sends the observed plans' dry runs, so that what the cluster would refuse is refused before any change.
func (t *Txn) Preflight() error {
	ctx, cancel := t.beforeCommit()
	defer cancel()
	for _, r := range t.runs {
		r.try(ctx, r.plan.Steps)
	}
	return rootCause(ctx, firstError(t.runs))
}

// Plan lists the steps that an observed write would take, in order.
func (t *Txn) Plan() (steps, warnings []string) {
	ctx, cancel := t.Within(1)
	defer cancel()
	if len(t.urgent) > 0 {
		t.turn.Admit()
	}
	// An emergency closes from the last move to the first.
	urgent := observeAll(ctx, t.snapshot.Families(), t.urgent)
	slices.Reverse(urgent)
	t.runs, t.urgent = append(urgent, t.runs...), nil
	for _, r := range t.runs {
		r.resume(ctx)
	}
	for _, phase := range []Phase{BeforeCommit, AfterCommit} {
		for _, r := range t.runs {
			if !r.paused {
				steps = append(steps, r.plan.sentences(phase)...)
			}
		}
	}
	return steps, warningsOf(t.runs, true)
}
