package publish

import (
	"slices"

	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
)

// Stage is how far the work on a paused object's endpoint has come.
type Stage int

const (
	// Idle endpoints have no work left.
	Idle Stage = iota + 1
	// Starting work has yet to make a change.
	Starting
	// Changing endpoints may admit less than their goal because of our own steps.
	Changing
	// Reached endpoints have admitted all that their goal does, so only someone else can have narrowed them.
	Reached
	// Reopening is Starting for an endpoint that a Lockdown has left closed.
	Reopening
)

// Limit is what binds a paused object's endpoints all the same. Its methods do no I/O.
type Limit interface {
	// Apply is the goal that holds at that stage for an endpoint as found, or "" to leave it alone.
	Apply(stage Stage, key Key, goal, found Goal) Goal
	// Correct is a goal for one that Apply leaves alone, if its plan's report shows a leak that its settings do not.
	Correct(key Key, goal, found Goal, live Report) Goal
	// HasReached reports whether an endpoint as found admits all that the goal does.
	HasReached(key Key, goal, found Goal) bool
}

func stageOf(entry storagev1.Dirty) Stage {
	switch {
	case entry.Progress == storagev1.ProgressReached:
		return Reached
	case entry.Progress == storagev1.ProgressChanging:
		return Changing
	case entry.AfterLockdown:
		return Reopening
	}
	return Starting
}

// applyLimit reports whether it has changed the goal, to which a view is bound.
func (r *run) applyLimit() bool {
	if r.stage == 0 || r.limit == nil {
		return false
	}
	limited := r.limit.Apply(r.stage, r.key, r.goal, r.view.state())
	r.paused = limited == ""
	if r.paused || limited == r.goal {
		return false
	}
	r.goal, r.offSpec = limited, true
	return true
}

// correctLeak is applyLimit for a paused endpoint whose plan has found drift.
func (r *run) correctLeak() bool {
	if _, drifted := r.next(); !drifted || !r.paused || r.limit == nil {
		return false
	}
	corrected := r.limit.Correct(r.key, r.goal, r.found, r.plan.Report)
	if corrected != "" {
		r.offSpec = r.offSpec || corrected != r.goal
		r.goal, r.paused, r.stage = corrected, false, Changing
	}
	return corrected != ""
}

// noteLimit enters what a paused object's Limit has made of a run's goal.
func (l *ledger) noteLimit(r *run) {
	switch {
	case r.paused:
		delete(l.Dirty, string(r.key))
	case r.offSpec:
		l.mark(r.key, func(d *storagev1.Dirty) {
			d.Owner, d.Unclaimed = r.owner, string(r.goal)
			d.WhilePaused = storagev1.PausedGoal{Generation: r.generation, Goal: string(r.goal)}
		})
	}
}

// noteChanging comes before each change. Only a Limit needs to know, so other work is spared a write of the ledger.
func (l *ledger) noteChanging(r *run) {
	var progress storagev1.Progress
	if r.stage != 0 {
		progress = storagev1.ProgressChanging
	}
	if l.isDirty(r.key) {
		l.mark(r.key, func(d *storagev1.Dirty) { d.Progress = progress })
	}
}

// noteReached is for objects that are not paused too, since a change by hand may follow a pause at once.
func (l *ledger) noteReached(r *run) {
	isUp := r.view != nil && !r.unanswered && r.plan.Report.Scope != ""
	if isUp && l.isDirty(r.key) && r.limit != nil && r.limit.HasReached(r.key, r.goal, r.view.state()) {
		l.mark(r.key, func(d *storagev1.Dirty) { d.Progress = storagev1.ProgressReached })
	}
}

// keepPausedGoals lets a paused object's unfinished work keep its goals through a write that does not move them.
func (l *ledger) keepPausedGoals(claimants map[Key]claimant, write Mutation) {
	for _, claim := range write.Object.Claims {
		stored, entry := claimants[claim.Key], l.Dirty[string(claim.Key)]
		moved := slices.ContainsFunc(write.Moves, func(move Move) bool { return move.Key == claim.Key })
		if moved || claim.Yields || !write.Object.Paused || entry.Owner != write.Object.Owner || stored.Overridden {
			continue
		}
		if entry.WhilePaused.Generation != 0 || stored.Goal != claim.Goal {
			entry.WhilePaused = storagev1.PausedGoal{Generation: write.Object.Generation, Goal: entry.Unclaimed}
			l.Dirty[string(claim.Key)] = entry
		}
	}
}
