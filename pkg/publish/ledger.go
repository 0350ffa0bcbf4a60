package publish

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
)

// SettleTime is how long a change with an unknown outcome may take to show in the cloud's reads.
const SettleTime = 30 * time.Second

// ledger is the Ledger object being edited, and the version of it that is stored.
type ledger struct {
	*storagev1.Ledger
	saved *storagev1.Ledger
	// enforced are the goals that the stored specs give, and that the ledger could do without.
	enforced map[Key]Goal

	// lockdown is nil if there is none, and reopened are the endpoints that the last one has just released.
	lockdown *Lockdown
	reopened []Key
}

// ReadLedger returns the Ledger, which is empty until the first write.
func ReadLedger(ctx context.Context, c client.Reader) (*storagev1.Ledger, error) {
	stored := &storagev1.Ledger{}
	if err := c.Get(ctx, client.ObjectKey{Name: storagev1.LedgerName}, stored); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	if stored.Format > storagev1.FormatLockedDown {
		return nil, fmt.Errorf("the ledger is in format %d, and this release reads up to %d: "+
			"run the newer release that wrote it", stored.Format, storagev1.FormatLockedDown)
	}
	stored.Name, stored.Format = storagev1.LedgerName, max(stored.Format, storagev1.FormatVersion)
	return stored, nil
}

func loadLedger(ctx context.Context, c client.Reader) (*ledger, error) {
	stored, err := ReadLedger(ctx, c)
	if err != nil {
		return nil, err
	}
	return &ledger{Ledger: stored, saved: stored.DeepCopy()}, nil
}

func (l *ledger) changed() bool { return !equality.Semantic.DeepEqual(l.toStore(), l.saved) }

// save stores the ledger if it has changed. It tries again on a fresh version
// while the lock is ours, since then only a lost reply can explain a conflict.
func (l *ledger) save(ctx context.Context, c client.Client, t *heldLease) error {
	var err error
	for attempt := 0; l.changed(); attempt++ {
		if attempt == 3 {
			return fmt.Errorf("write the ledger: %w", err)
		}
		if attempt > 0 {
			if stored, err := ReadLedger(ctx, c); err == nil {
				l.ObjectMeta = stored.ObjectMeta
			}
		}
		if err := t.err(); err != nil {
			return err
		}
		sent := l.toStore().DeepCopy()
		if err = put(ctx, c, sent); err == nil {
			l.ObjectMeta = sent.ObjectMeta
			l.saved = l.toStore().DeepCopy()
		}
	}
	return nil
}

func (l *ledger) isDirty(key Key) bool {
	_, dirty := l.Dirty[string(key)]
	return dirty
}

// mark makes an endpoint dirty, if it is not yet, and edits its entry.
func (l *ledger) mark(key Key, edit func(*storagev1.Dirty)) {
	entry, dirty := l.Dirty[string(key)]
	if !dirty {
		entry.Since = metav1.Now()
	}
	edit(&entry)
	if l.Dirty == nil {
		l.Dirty = map[string]storagev1.Dirty{}
	}
	l.Dirty[string(key)] = entry
}

// setGoal marks an endpoint dirty, with the goal that it keeps should no object claim it.
func (l *ledger) setGoal(key Key, owner Owner, goal Goal) {
	l.mark(key, func(d *storagev1.Dirty) {
		if d.Unclaimed != "" && d.Unclaimed != string(goal) {
			d.Author, d.AfterLockdown, d.Progress = "", false, "" // They asked for something else.
		}
		d.Owner, d.Unclaimed, d.WhilePaused, d.Paused = owner, string(goal), storagev1.PausedGoal{}, ""
	})
}

// begin marks an endpoint that a write is about to change. Should the write not be stored, the endpoint returns
// to its baseline: the spec of a claimant that enforces it, or else the state in which it was found.
// Found is empty if it was not observed, and so will not be changed before the commit.
func (l *ledger) begin(key Key, owner Owner, claimant Object, found Goal) {
	earlier, wasDirty := l.Dirty[string(key)]
	// A half-changed endpoint is no state to return to, so work that was under way keeps its goal.
	underWay := wasDirty && (!earlier.Drift || !claimant.Paused)
	l.mark(key, func(d *storagev1.Dirty) {
		d.Owner, d.Undoing, d.Drift, d.Unobserved, d.Progress = owner, false, false, false, ""
		d.WhilePaused.Generation = min(d.WhilePaused.Generation, claimant.Generation)
		if !underWay {
			d.Unclaimed = string(found)
		}
		if !underWay && claimant.Paused {
			d.WhilePaused = storagev1.PausedGoal{Generation: claimant.Generation, Goal: string(found)}
		}
	})
}

func (l *ledger) markOutcomeUnknown(key Key) {
	l.mark(key, func(d *storagev1.Dirty) { d.Doubted = metav1.Now() })
}

// syncGoals aims each dirty endpoint at the stored spec that claims it. So work
// that has begun is finished even if the object goes away meanwhile.
func (l *ledger) syncGoals(objects []Object) {
	exempt := l.followLockdown(objects)
	l.forgetEdits(objects)
	l.enforced = map[Key]Goal{}
	for key, claim := range claimantsOf(objects) {
		entry, dirty := l.Dirty[string(key)]
		switch paused := claim.object.Paused; {
		case !dirty || claim.Yields || slices.Contains(exempt, key):
		case paused && entry.WhilePaused.Generation >= max(claim.object.Generation, 1):
			l.mark(key, func(d *storagev1.Dirty) { d.Unclaimed = d.WhilePaused.Goal })
		case paused && entry.Paused == string(claim.Goal):
		default:
			l.setGoal(key, claim.object.Owner, claim.Goal)
		}
		if !claim.Yields && entry.Paused == "" {
			l.enforced[key] = claim.Goal
		}
	}
}

// clean unmarks an endpoint that was observed to meet its goal, unless a call with an unknown outcome may still show.
func (l *ledger) clean(key Key, observedAt time.Time) {
	entry := l.Dirty[string(key)]
	if !entry.Doubted.IsZero() && observedAt.Sub(entry.Doubted.Time) < SettleTime {
		return
	}
	delete(l.Dirty, string(key))
	if entry.AfterLockdown && l.lockdown == nil {
		l.lowerFormat()
	}
}

func (l *ledger) remember(key Key, memory string) {
	if memory == "" {
		delete(l.Memory, string(key))
		return
	}
	if l.Memory == nil {
		l.Memory = map[string]string{}
	}
	l.Memory[string(key)] = memory
}

func (l *ledger) keepMemory(runs []*run) {
	for _, r := range runs {
		if r.view != nil {
			l.keep(r)
		}
	}
}

// keep enters what a successor would need to know of an observed endpoint.
func (l *ledger) keep(r *run) {
	l.remember(r.key, r.view.memory())
	l.noteOverride(r)
}

// settle enters the end of the runs in the ledger.
func (l *ledger) settle(runs []*run) {
	l.keepMemory(runs)
	for _, r := range runs {
		if r.converged() {
			l.clean(r.key, r.observedAt)
		}
		l.noteReached(r)
	}
}
