package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

const migrated = "Migrated: the server has the API."

// Migrate hands the cluster from the old operator and its CRDs to the server.
func (j *Job) Migrate(ctx context.Context) error {
	check := step{"check the cluster", inOrder(j.checkMigrationRights, j.checkHive, j.checkUnmanaged, j.checkServer,
		j.checkStorageAdmits, j.readFacts, j.loadRecord, j.checkCRDs, j.checkDisplaced)}
	return j.run(ctx, migrated, append([]step{check}, j.takeoverSteps()...)...)
}

func (j *Job) takeoverSteps() []step {
	return []step{
		{"stop the old operator", j.stopOperator},
		{"save and import its objects", inOrder(j.saveCRDs, j.importOld)},
		{"switch the APIService", inOrder(j.register, j.takeAPIService)},
		{"import what was written meanwhile", j.importLate},
		// The old operator removes the admin endpoint's records if it sees its APIScheme go.
		{"retire the old CRDs", inOrder(j.confirmUnmanaged, j.confirmStopped, j.retireCRDs, j.takeMetrics)},
		{"publish the server's OpenAPI", j.publishOpenAPI},
		{"look for what needs attention", j.reportLeftovers},
	}
}

func (j *Job) checkCRDs(ctx context.Context) error {
	switched, err := j.switched(ctx)
	if err != nil {
		return err
	}
	if j.record.Returned != nil {
		return errors.New("a rollback was interrupted: finish it with --rollback first")
	}
	for _, k := range j.kinds {
		switch definition, err := j.findCRD(ctx, k); {
		case err != nil:
			return err
		case definition == nil && switched:
		case definition == nil:
			return fmt.Errorf("there is no CRD %s, so nothing to migrate: run `install` instead", k.crdName())
		case definition.DeletionTimestamp != nil && !switched:
			return fmt.Errorf("the CRD %s is being deleted, and its objects with it: let that finish, then reinstall the old operator", k.crdName())
		case definition.Spec.Versions[0].Name != servedVersion || len(withoutTemporaryVersion(definition.Spec).Versions) > 1:
			return fmt.Errorf("the CRD %s has a version other than %s, which the server does not serve", k.crdName(), servedVersion)
		}
	}
	return nil
}

func (j *Job) confirmStopped(ctx context.Context) error {
	if j.DryRun {
		return nil
	}
	return j.stopOperator(ctx)
}

// saveCRDs never replaces a saved CRD after the switch, since its UID tells it from one that an installer has put back.
func (j *Job) saveCRDs(ctx context.Context) error {
	switched, err := j.switched(ctx)
	if err != nil {
		return err
	}
	for _, k := range j.kinds {
		definition, err := j.findCRD(ctx, k)
		if _, saved := j.record.files[k.crdName()]; err == nil && definition != nil && (!switched || !saved) {
			err = j.record.keepCRD(definition)
		}
		if err != nil {
			return err
		}
	}
	if len(j.record.files) == 0 {
		return nil
	}
	return j.save(ctx, "the old CRDs")
}

// takeAPIService takes its own switch back if the server does not answer: meanwhile no namespace can finish deleting.
func (j *Job) takeAPIService(ctx context.Context) error {
	switch switched, err := j.switched(ctx); {
	case err != nil:
		return err
	case switched:
		if err := j.annotateAPIService(ctx); err != nil {
			return err
		}
		return j.awaitAnswer(ctx, true)
	}
	if err := j.switchToServer(ctx); err != nil {
		return err
	}
	err := j.awaitAnswer(ctx, true)
	if err == nil || ctx.Err() != nil {
		return err
	}
	if undo := j.switchToCRDs(ctx); undo != nil {
		return errors.Join(err, undo)
	}
	return fmt.Errorf("%w. The old CRDs serve the API again, and the old operator is still stopped. "+
		"Check the server's Service, --service-port and the certificate's owner, then run this again or with --rollback", err)
}

// hiddenKinds serves the temporary version of each CRD that the switch has hidden, and that still has its objects.
func (j *Job) hiddenKinds(ctx context.Context) (hidden []*kind, err error) {
	for _, k := range j.kinds {
		live, err1 := j.findCRD(ctx, k)
		saved, err2 := j.record.crd(k)
		if err := errors.Join(err1, err2); err != nil {
			return nil, err
		}
		if live == nil || saved == nil || live.UID != saved.UID || live.DeletionTimestamp != nil {
			continue
		}
		if len(hidden) == 0 && !hasTemporaryVersion(live) {
			j.letSwitchSpread(ctx)
		}
		if err := j.serveTemporaryVersion(ctx, k, live); err != nil {
			return nil, err
		}
		hidden = append(hidden, k)
	}
	return hidden, nil
}

func (j *Job) retireCRDs(ctx context.Context) error {
	for _, k := range j.kinds {
		definition, err := j.findCRD(ctx, k)
		if err == nil && definition != nil {
			err = j.retire(ctx, k, definition)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// retire clears the finalizers first, or the host would wait for them for ever.
func (j *Job) retire(ctx context.Context, k *kind, definition *crd) error {
	if definition.DeletionTimestamp != nil {
		return j.awaitCRDGone(ctx, k)
	}
	if !j.DryRun {
		if err := j.serveTemporaryVersion(ctx, k, definition); err != nil {
			return err
		}
		old, err := j.readOld(ctx, []*kind{k}, temporaryVersion)
		for _, key := range sortedIDs(old) {
			err = errors.Join(err, j.clearFinalizers(ctx, key, old[key], temporaryVersion))
		}
		if err != nil {
			return err
		}
	}
	err := j.act("delete the CRD "+definition.Name, func() error {
		return j.client.Delete(ctx, definition, client.Preconditions{UID: &definition.UID})
	})
	if err != nil {
		return err
	}
	return j.awaitCRDGone(ctx, k)
}

func (j *Job) isOneOf(key id, kinds []*kind) bool { return slices.Contains(kinds, j.kindOf(key)) }
