package commit

import (
	"context"
	"slices"
	"time"
)

// dryRunTimeout bounds the read of the stored objects that comes before the lock.
const dryRunTimeout = time.Second

// hasPriority tries the guards on a copy of the write, without the lock or the cloud.
// A write that they refuse, such as Hive's sync under a hold, comes again and again and must preempt nobody.
func (w *Write) hasPriority(ctx context.Context) bool {
	if w.createsLockdown() {
		return true
	}
	if !isHeld(w.New) || !w.setsHold() && !w.changesSpec() {
		return false
	}
	quiet, _ := beginCall(ctx, new([]string))
	quiet, cancel := context.WithTimeout(quiet, dryRunTimeout)
	defer cancel()
	snapshot, err := w.path.load(quiet)
	if err != nil {
		return w.setsHold()
	}
	dry := &Write{path: w.path, kind: w.kind, key: w.key, snapshot: snapshot, Old: w.Old, New: clone(w.New)}
	if dry.diff(quiet) != nil || !dry.emergency || dry.guard(quiet, nil) != nil || dry.guardLockout(quiet, nil) != nil {
		return false
	}
	// What may turn out to widen, once it is observed, may yet be refused.
	return w.setsHold() || !slices.ContainsFunc(dry.changes, func(c change) bool {
		return c.applied && len(c.bySpecs.MayWiden) > 0
	})
}
