package publish

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
)

// Lockdown is what the engine must know of goals while an object locks the cluster down. Its functions do no I/O.
type Lockdown struct {
	// LockedDown is the goal that holds instead of that one.
	LockedDown func(key Key, goal Goal) Goal
	// Reopening is the goal that makes an endpoint public again, if it was so in that state. If not, it is "".
	Reopening func(key Key, state Goal) Goal
	// Removes reports whether a goal takes the endpoint away.
	Removes func(key Key, goal Goal) bool
}

// Existing lists the endpoints that a Lockdown finds in the cluster, claimed or not.
type Existing map[Key]Ownership

// Ownership says whose an endpoint is.
type Ownership struct {
	// Foreign is true if it is someone else's, and an object's claim on its name would leave it alone.
	Foreign bool
}

func lockdownAmong(objects []Object) *Lockdown {
	for _, object := range objects {
		if object.Lockdown != nil {
			return object.Lockdown
		}
	}
	return nil
}

// unenforced is true of an overridden endpoint that no spec will bring back.
func (c claimant) unenforced() bool {
	return c.object.Lockdown != nil || c.object.Paused && c.Scope == v1alpha1.External
}

// followLockdown runs before the dirty endpoints are aimed at the stored objects.
// It returns those that are to keep their goals.
func (l *ledger) followLockdown(objects []Object) (exempt []Key) {
	claimants := claimantsOf(objects)
	l.lockdown = lockdownAmong(objects)
	if l.lockdown == nil {
		l.reopen(claimants)
		return nil
	}
	// An earlier release would take the closed endpoints for drift. It stops at this format instead.
	l.Format = storagev1.FormatLockedDown
	for key, claim := range claimants {
		entry, dirty := l.Dirty[string(key)]
		underWay := Goal(entry.Unclaimed)
		switch noted := l.isOverridden(key); {
		case !claim.Overridden:
		case claim.object.Lockdown != nil && dirty && l.lockdown.Removes(key, underWay):
			exempt = append(exempt, key)
		case noted && claim.Scope == v1alpha1.Internal && claim.object.Lockdown == nil:
			l.override(key, claim.object.Owner, "") // Someone has asked for it to stay private.
		case !noted && underWay != "" && underWay != claim.Goal:
			// The pending goal counts, and not the state that has been reached so far.
			var reopening Goal
			if claim.unenforced() {
				reopening = l.lockdown.Reopening(key, underWay)
			}
			l.override(key, claim.object.Owner, reopening)
			l.setGoal(key, claim.object.Owner, claim.Goal)
		}
		if was := l.Overridden[string(key)]; was.Reopening != "" && was.Paused == "" {
			was.Paused = string(claim.Paused)
			l.Overridden[string(key)] = was
		}
	}
	l.lockDownUnlisted(claimants)
	return exempt
}

// lockDownUnlisted makes private the pending work on endpoints that do not exist yet, or could not be listed.
func (l *ledger) lockDownUnlisted(claimants map[Key]claimant) {
	for name, entry := range l.Dirty {
		key, pending := Key(name), Goal(entry.Unclaimed)
		if _, claimed := claimants[key]; claimed || pending == "" {
			continue
		}
		if closed := l.lockdown.LockedDown(key, pending); closed != pending {
			if !l.isOverridden(key) {
				l.override(key, entry.Owner, pending)
			}
			l.setGoal(key, entry.Owner, closed)
		}
	}
}

// isOverridden reports whether the ledger has noted what a Lockdown found.
func (l *ledger) isOverridden(key Key) bool {
	_, noted := l.Overridden[string(key)]
	return noted
}

func (l *ledger) override(key Key, owner Owner, reopening Goal) {
	if l.Overridden == nil {
		l.Overridden = map[string]storagev1.Overridden{}
	}
	l.Overridden[string(key)] = storagev1.Overridden{Owner: owner, Reopening: string(reopening)}
}

// noteOverride keeps what an endpoint was when a Lockdown first found it.
func (l *ledger) noteOverride(r *run) {
	if l.isOverridden(r.key) || !r.overridden || l.lockdown == nil {
		return
	}
	var reopening Goal
	if r.unenforced {
		reopening = l.lockdown.Reopening(r.key, r.found)
	}
	l.override(r.key, r.owner, reopening)
}

// reopen makes dirty whatever the last Lockdown leaves closed that should not be.
func (l *ledger) reopen(claimants map[Key]claimant) {
	for _, name := range slices.Sorted(maps.Keys(l.Overridden)) {
		key, was := Key(name), l.Overridden[name]
		claim, claimed := claimants[key]
		claimed = claimed && !claim.Yields
		// With nothing to reopen, what is left of the closing is finished all the same.
		goal := cmp.Or(was.Reopening, l.Dirty[name].Unclaimed)
		switch {
		case claimed && (!claim.object.Paused || was.Paused != "" && was.Paused != string(claim.Goal)):
			l.setGoal(key, claim.object.Owner, claim.Goal)
		case goal == "":
			continue
		case claimed:
			l.setGoal(key, claim.object.Owner, Goal(goal))
			l.mark(key, func(d *storagev1.Dirty) {
				d.WhilePaused = storagev1.PausedGoal{Generation: claim.object.Generation, Goal: goal}
			})
		default:
			l.setGoal(key, was.Owner, Goal(goal))
		}
		l.mark(key, func(d *storagev1.Dirty) {
			d.Drift, d.Unobserved, d.AfterLockdown = false, false, !claimed || claim.object.Paused
		})
		l.reopened = append(l.reopened, key)
	}
	// What the Lockdown never managed to read, it has not changed. Nor does anyone else ask for it to change.
	maps.DeleteFunc(l.Dirty, func(_ string, entry storagev1.Dirty) bool { return entry.Unobserved })
	l.Overridden = nil
	l.lowerFormat()
}

// lowerFormat lets an earlier release in again once no goal of a Lockdown's is left.
// It would misread one, and let go of the router.
func (l *ledger) lowerFormat() {
	for _, entry := range l.Dirty {
		if entry.AfterLockdown {
			return
		}
	}
	l.Format = storagev1.FormatVersion
}

// Reopened lists the endpoints that Follow has found to be released by the last Lockdown.
func (t *Txn) Reopened() []Key { return slices.Clone(t.ledger.reopened) }

// Enforce adds endpoints to a write whose object is stored already, to be taken to the goals that repair would
// give them. Finish or Plan then begins with the last. The unconfirmed ones have had a change sent without the lock.
func (t *Txn) Enforce(record storagev1.Record, keys []Key, unconfirmed ...Key) {
	t.write.Record = record
	t.ledger.Writing = t.inFlight()
	for _, key := range unconfirmed {
		t.ledger.markOutcomeUnknown(key)
	}
	targets := t.ledger.targets(t.snapshot.Objects())
	for _, key := range keys {
		wanted, known := targets[key]
		if !known {
			continue
		}
		if t.ledger.Dirty[string(key)].Unclaimed == "" {
			t.ledger.setGoal(key, wanted.owner, wanted.goal)
			t.ledger.mark(key, func(d *storagev1.Dirty) { d.Unobserved = wanted.unenforced })
		}
		t.ledger.noteAuthor(key, record.User)
		wanted.beforeCommit = true
		t.urgent = append(t.urgent, wanted)
	}
}

// CancelReopening has every endpoint stay as it is when the last Lockdown goes. It takes no lock,
// since it is for a namespace that is being deleted, where the lock is too.
func (e *Engine) CancelReopening(ctx context.Context) error {
	l, err := loadLedger(ctx, e.Client)
	if err != nil {
		return err
	}
	l.Overridden, l.Format = nil, storagev1.FormatVersion
	if !l.changed() {
		return nil
	}
	return put(ctx, e.Client, l.Ledger)
}
