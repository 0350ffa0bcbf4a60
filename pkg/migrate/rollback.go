package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"sigs.k8s.io/yaml"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// Rollback hands the cluster back to the old operator, from any point of a migration. The server need not be running.
func (j *Job) Rollback(ctx context.Context) error {
	return j.run(ctx, "Rolled back: the old CRDs have the API. The server is idle, and `uninstall` removes it.",
		step{"check the cluster", inOrder(j.checkRollbackRights, j.readFacts, j.loadRecord, j.checkNotPackaged,
			j.withStorage(inOrder(j.checkStorageAdmits, j.checkNoLockdown)), j.checkRollback)},
		step{"restore the old CRDs", inOrder(j.register, j.untilCopied(j.restoreCRDs))},
		step{"copy the current objects into them", j.untilCopied(j.copyBack)},
		step{"switch the APIService", inOrder(j.whileSwitched(j.serveCRDs, j.switchToCRDs), j.awaitCRDsInCharge)},
		step{"take the server off its work", j.drainServer},
		step{"start the old operator", inOrder(j.forgetRelease, j.returnMetrics, j.startOperator)},
	)
}

// whileSwitched skips steps that are behind us once the CRDs have the API, or were never needed.
func (j *Job) whileSwitched(steps ...func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if switched, err := j.switched(ctx); err != nil || !switched {
			return err
		}
		return inOrder(steps...)(ctx)
	}
}

// untilCopied also skips a step once the temporary version has been removed again, which happens only after a whole copy.
func (j *Job) untilCopied(run func(context.Context) error) func(context.Context) error {
	return j.whileSwitched(func(ctx context.Context) error {
		for _, k := range j.kinds {
			if live, err := j.findCRD(ctx, k); err != nil || j.record.Returned != nil && live != nil && !hasTemporaryVersion(live) {
				return err
			}
		}
		return run(ctx)
	})
}

func (j *Job) checkRollback(ctx context.Context) error {
	switched, err := j.switched(ctx)
	if err != nil {
		return err
	}
	for _, k := range j.kinds {
		live, err := j.findCRD(ctx, k)
		switch _, saved := j.record.files[k.crdName()]; {
		case err != nil:
			return err
		case j.record.stored == nil || switched && !saved:
			return fmt.Errorf("there is no migration to roll back: the old CRDs are not saved in the ConfigMap %s/%s", j.Namespace, RecordName)
		case !switched && live == nil:
			return errors.New("neither the server nor the old CRDs have the API: " +
				"run `install`, or apply the overlay artifacts/deploy/base, and then roll back")
		}
	}
	if !switched {
		return j.checkDisplaced(ctx)
	}
	obstacles, err1 := j.unfinished(ctx)
	risks, err2 := j.weighDowngrade(ctx)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	return j.refuseUnlessForced(append(obstacles, risks...))
}

func (j *Job) restoreCRDs(ctx context.Context) error {
	// An interrupted migration may have left writes in the old objects, which are about to be overwritten.
	if j.record.Returned == nil {
		if err := j.importLate(ctx); err != nil {
			return err
		}
	}
	for _, k := range j.kinds {
		if err := j.restoreCRD(ctx, k); err != nil {
			return err
		}
	}
	return nil
}

// copyBack makes the old CRDs a copy of the server's storage, for as long as that is what clients see.
func (j *Job) copyBack(ctx context.Context) error {
	objects, wanted, err := j.downgradedObjects(ctx)
	if err != nil {
		return err
	}
	j.record.Returned = wanted
	if err := j.save(ctx, "what is copied"); err != nil {
		return err
	}
	if err := j.addSetAside(ctx, objects); err != nil {
		return err
	}
	old := oldObjects{}
	if !j.DryRun {
		if old, err = j.readOld(ctx, j.kinds, temporaryVersion); err != nil {
			return err
		}
	}
	for key := range old {
		if _, kept := objects[key]; !kept {
			objects[key] = nil
		}
	}
	for _, key := range sortedIDs(objects) {
		if err := j.putOld(ctx, key, objects[key], old[key], temporaryVersion); err != nil {
			return err
		}
	}
	return nil
}

// addSetAside brings back the objects that were never imported, but only beside the same objects as then.
// Otherwise the old operator might act on one that has long been replaced.
func (j *Job) addSetAside(ctx context.Context, objects map[id]v1alpha1.Object) error {
	stored, _, err1 := j.stored(ctx)
	now, err2 := declarationsOf(stored)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	for _, key := range sortedIDs(j.record.SetAside) {
		if j.record.SetAside[key] == beingDeleted || objects[key] != nil {
			continue
		}
		object := j.kindOf(key).New()
		if j.changedSinceImport(j.kindOf(key), now) || yaml.Unmarshal([]byte(j.record.files[string(key)]), object) != nil {
			j.notice("%s was never imported, and its kind has changed since, "+
				"so it stays under the key %s of the ConfigMap %s", key, string(key), RecordName)
			continue
		}
		objects[key] = object
	}
	return nil
}

func (j *Job) changedSinceImport(k *kind, now declarations) bool {
	then := maps.Clone(j.record.Seen)
	for key := range j.record.SetAside {
		delete(then, key)
	}
	for _, key := range union(then, now) {
		if j.kindOf(key) == k && then[key] != now[key] {
			return true
		}
	}
	return false
}
