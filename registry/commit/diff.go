package commit

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/endpoint"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// change is what the write does to one endpoint that it claims or releases.
type change struct {
	endpoint.Change
	// bySpecs is what the two specs alone say of it.
	bySpecs endpoint.Assessment
	// applied is false if its goal is the same today, so that the world need not change.
	applied  bool
	releases bool
}

// widenings judges the change by the endpoint as seen, if it has been.
func (c change) widenings(seen map[publish.Key]publish.Observation) []string {
	if found := withoutLockdown(c.Key, seen[c.Key]); found != "" && c.applied {
		return prefixed(string(c.Key), c.Assess(found).Widens)
	}
	return prefixed(string(c.Key), c.bySpecs.Widens)
}

// undoesChangeByHand reports whether the change widens only because a paused endpoint is narrower than its spec.
func (c change) undoesChangeByHand(seen map[publish.Key]publish.Observation) bool {
	enforced := c
	enforced.Paused = false
	return len(c.widenings(seen)) > 0 && len(enforced.widenings(seen)) == 0
}

// withoutLockdown is the endpoint as it would have been found if there were no Lockdown.
func withoutLockdown(key publish.Key, found publish.Observation) publish.Goal {
	if found.Reopens && found.Met != "" {
		return endpoint.AsIfPublic(key, found.Met)
	}
	return found.Met
}

// diff compares the old object's goals with the new one's, and lists the moves between them. It does no I/O.
func (w *Write) diff(ctx context.Context) (err error) {
	if old := w.snapshot.find(w.owner()); old != nil {
		w.before = old.claims
	}
	if w.effects, err = effectsOf(ctx, w); err != nil {
		return err
	}
	if w.New != nil {
		if w.after, err = w.kind.Claims(w.New, w.snapshot.facts, w.snapshot.now); err != nil {
			return err
		}
	}
	if err := w.diffClaims(); err != nil {
		return err
	}
	w.diffReleases()
	narrows := slices.ContainsFunc(w.changes, func(c change) bool { return c.bySpecs.Narrows })
	widens := slices.ContainsFunc(w.changes, func(c change) bool { return len(c.bySpecs.Widens) > 0 })
	w.emergency = w.setsHold() || narrows && !widens && (isHeld(w.New) || w.snapshot.lockdown != nil)
	for _, c := range w.changes {
		if c.applied {
			// An emergency does not wait to observe what cannot widen, however it is found.
			urgent := w.emergency && len(c.bySpecs.MayWiden) == 0
			goal, was := w.snapshot.effective(c.Key, c.New.Goal), w.snapshot.effective(c.Key, c.Old.Goal)
			w.moves = append(w.moves, publish.Move{Key: c.Key, Goal: goal, Was: was, Urgent: urgent})
		}
	}
	slices.SortStableFunc(w.moves, func(a, b publish.Move) int { return inWriteOrder(a.Key, b.Key) })
	return w.checkCount(w.snapshot)
}

func inWriteOrder(a, b publish.Key) int { return cmp.Compare(endpoint.Order(a), endpoint.Order(b)) }

func (w *Write) diffClaims() error {
	for _, claim := range w.after.Endpoints {
		old, had := w.before.on(claim.Key)
		changed := old.Goal != claim.Goal
		if claimant, claimed := publish.Claimant(w.snapshot.Objects(), claim.Key); claimed && claimant != w.owner() {
			if changed && !claim.Yields {
				return publish.Refusef("%s is already claimed by %s; change it there, or drop it there first", claim.Key, claimant)
			}
			continue
		}
		// A new hold closes whatever has drifted open, though no goal has changed.
		applied := changed || w.setsHold() && endpoint.Restricts(claim.Key, claim.Goal)
		w.addChange(claim.Key, endpoint.Spec{Goal: claim.Goal, Schedule: w.after.Schedule}, applied, had && claim.Yields)
	}
	return nil
}

func (w *Write) diffReleases() {
	for _, key := range slices.Sorted(maps.Keys(w.effects.Released)) {
		_, kept := w.after.on(key)
		if claimant, _ := publish.Claimant(w.snapshot.Objects(), key); !kept && claimant == w.owner() {
			w.addChange(key, endpoint.Spec{Goal: w.effects.Released[key]}, true, true)
		}
	}
}

func (w *Write) addChange(key publish.Key, updated endpoint.Spec, applied, releases bool) {
	old, _ := w.before.on(key)
	// While an object stays paused under a hold, its Limit keeps a write from adding to what is live.
	confined := isHeld(w.New) && isPaused(w.New)
	c := endpoint.Change{
		Key: key, Old: endpoint.Spec{Goal: old.Goal, Schedule: w.before.Schedule}, New: updated,
		Paused: applied && isPaused(w.Old) && !confined,
	}
	w.changes = append(w.changes, change{Change: c, bySpecs: c.Assess(""), applied: applied, releases: releases})
}

// released lists the claims that the write gives up.
func (w *Write) released() []publish.Claim {
	return slices.DeleteFunc(slices.Clone(w.before.Endpoints), func(old publish.Claim) bool {
		updated, kept := w.after.on(old.Key)
		return old.Yields || kept && !updated.Yields
	})
}

// cancelled lists the openings that the write stops asking for.
// They might otherwise succeed days later, with no object to show for it.
func (w *Write) cancelled() []publish.Key {
	var keys []publish.Key
	for _, claim := range w.released() {
		status, _ := w.snapshot.find(w.owner()).lastStatus(claim.Key)
		if claim.Scope == v1alpha1.External && status.Scope == v1alpha1.Internal && endpoint.CanCancelOpening(claim.Key) {
			keys = append(keys, claim.Key)
		}
	}
	return keys
}

func (w *Write) forEngine(ctx context.Context) publish.Mutation {
	write := publish.Mutation{Record: w.record(ctx), Moves: w.moves, Cancelled: w.cancelled(), Emergency: w.emergency}
	for _, c := range w.changes {
		if c.releases {
			write.Released = append(write.Released, c.Key)
		}
	}
	if w.New != nil {
		write.Object = (&entry{kind: w.kind, object: w.New, claims: w.after}).forEngine()
	}
	if !w.emergency {
		write.Dependencies = w.effects.Dependencies
	}
	return write
}
