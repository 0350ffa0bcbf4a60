package publish

import (
	"slices"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// target is an endpoint and the goal to bring it to. Request explains the fields that a planner sees.
type target struct {
	key       Key
	owner     Owner
	goal, was Goal
	memory    string

	urgent, emergency, dirty, newClaim bool
	claimed, unsettled                 []string
	// beforeCommit is true until a write has committed and closed.
	beforeCommit bool

	// paused endpoints are reported on, and not changed.
	paused bool
	// limit decides by what is found which goal holds, and whether the endpoint stays paused, if stage is set.
	limit Limit
	stage Stage
	// underWay is the goal of unfinished work that may have left the endpoint half changed.
	underWay Goal
	// offSpec is true if the goal is not that of the spec, because the object is paused at this generation.
	offSpec    bool
	generation int64

	// overridden endpoints are closed by a Lockdown. If they are unenforced too, only the ledger can bring them back.
	overridden, unenforced, newLockdown bool

	// overdue goals have changed by the clock or by a new Lockdown, which is no drift.
	overdue bool
	// recovering endpoints are on their way back from a write that failed or was cut short.
	recovering bool
	// closing is true in repair until an urgent endpoint has been seen closed. Its reads then wait at no gate.
	closing bool
}

func (l *ledger) target(key Key, owner Owner, goal Goal) target {
	t := target{key: key, owner: owner, goal: goal, memory: l.Memory[string(key)], dirty: l.isDirty(key)}
	for dirty := range l.Dirty {
		if Key(dirty).Family() == key.Family() {
			t.unsettled = append(t.unsettled, Key(dirty).Name())
		}
	}
	return t
}

// unfinished is the target of a dirty endpoint. The ledger must have followed the stored objects.
func (l *ledger) unfinished(key Key) target {
	entry := l.Dirty[string(key)]
	t := l.target(key, entry.Owner, Goal(entry.Unclaimed))
	t.offSpec, t.generation = entry.WhilePaused.Generation != 0, entry.WhilePaused.Generation
	return t
}

// targets lists every endpoint that is claimed or dirty, with the goal that holds for it.
func (l *ledger) targets(objects []Object) map[Key]target {
	all := map[Key]target{}
	claimants := claimantsOf(objects)
	for key, claim := range claimants {
		all[key] = l.claimed(claim)
	}
	for name, entry := range l.Dirty {
		key := Key(name)
		claim, claimed := claimants[key], all[key]
		opaque := slices.ContainsFunc(objects, func(o Object) bool { return o.Opaque && o.Owner == entry.Owner })
		if opaque || entry.Unclaimed == "" || entry.Drift && claimed.paused {
			continue
		}
		t := l.unfinished(key)
		t.urgent = claimed.urgent && (claimed.goal == t.goal || t.offSpec)
		t.offSpec = t.offSpec && t.goal != claimed.goal
		t.overridden, t.unenforced = claimed.overridden, claimed.unenforced
		t.recovering = entry.Undoing || !entry.Doubted.IsZero() && !t.overridden
		t.claimed = claimedBy(claimants, entry.Owner, key.Family())
		t.limit = claimed.limit
		if claimed.paused && !claim.Yields {
			t.stage, t.generation = stageOf(entry), claimed.generation
		}
		all[key] = t
	}
	return all
}

// claimed is the target of an endpoint by its claim alone.
func (l *ledger) claimed(claim claimant) target {
	t := l.target(claim.Key, claim.object.Owner, claim.Goal)
	t.urgent = claim.Overdue || claim.object.Held && (claim.Scope == v1alpha1.Internal || claim.Restricted)
	t.overdue = claim.Overdue || claim.Overridden && len(l.Overridden) == 0
	t.generation, t.limit = claim.object.Generation, claim.object.Limit
	switch {
	case claim.Overridden:
		t.urgent, t.overridden, t.unenforced = true, true, claim.unenforced()
		t.newLockdown = !l.isOverridden(claim.Key) && !t.dirty
	case claim.object.Paused:
		t.paused, t.stage = true, Idle
	}
	return t
}

func claimedBy(claimants map[Key]claimant, owner Owner, family string) []string {
	var names []string
	for key, claim := range claimants {
		if claim.object.Owner == owner && key.Family() == family {
			names = append(names, key.Name())
		}
	}
	return names
}
