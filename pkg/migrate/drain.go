package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/machines"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
	"github.com/cloud-ingress/apiserver/pkg/router/openshift"
)

// drainServer empties the server's storage, so that it has nothing to act on when the old operator starts.
func (j *Job) drainServer(ctx context.Context) error {
	if j.record.Returned != nil {
		j.letSwitchSpread(ctx)
	}
	return j.locked(ctx, inOrder(j.copyLate, j.emptyStorage, j.dropWork, j.releaseOthersObjects))
}

// copyLate brings over the writes that the server took between the copy and the switch.
func (j *Job) copyLate(ctx context.Context) error {
	if j.record.Returned == nil || j.DryRun {
		return nil
	}
	if err := j.recheck(ctx, j.unfinished); err != nil {
		return err
	}
	objects, earlier, err1 := j.downgradedObjects(ctx)
	old, err2 := j.readOld(ctx, j.kinds, servedVersion)
	live, _ := j.decode(old)
	later, err3 := declarationsOf(live)
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	for _, key := range union(j.record.Returned, earlier) {
		wanted, err := merge(j.record.Returned[key], earlier[key], later[key])
		switch {
		case err != nil || wanted == later[key]:
		case wanted == "":
			err = j.putOld(ctx, key, nil, old[key], servedVersion)
		default:
			if objects[key], err = j.kindOf(key).with(cmp.Or(live[key], objects[key]), wanted); err == nil {
				err = j.putOld(ctx, key, objects[key], old[key], servedVersion)
			}
		}
		if err != nil {
			return fmt.Errorf("merge the writes to %s: %w", key, err)
		}
	}
	// From here on, an object that is missing from the storage is no longer a late delete.
	j.record.Returned = nil
	return j.save(ctx, "the result")
}

// recheck stops for work that a write has begun since the first check. The server goes on with it, API or not.
func (j *Job) recheck(ctx context.Context, find func(context.Context) ([]string, error)) error {
	if err := j.checkNoLockdown(ctx); err != nil || j.Force {
		return err
	}
	obstacles, err := find(ctx)
	if err != nil {
		return err
	}
	if err := j.refuseUnlessForced(obstacles); err != nil {
		return fmt.Errorf("a write came in meanwhile, so run this again shortly: %w", err)
	}
	return nil
}

func (j *Job) emptyStorage(ctx context.Context) error {
	objects, _, err := j.stored(ctx)
	if err != nil {
		return err
	}
	var removals []verdict
	for _, key := range sortedIDs(objects) {
		removals = append(removals, verdict{key: key})
	}
	return j.carryOut(ctx, removals, objects)
}

// unfinished lists the reasons not to take the server off its work now.
func (j *Job) unfinished(ctx context.Context) ([]string, error) {
	objects, _, err := j.stored(ctx)
	if err != nil {
		return nil, err
	}
	var reasons []string
	for _, key := range sortedIDs(objects) {
		if hold := v1alpha1.HoldReason(objects[key]); hold != "" {
			reasons = append(reasons, fmt.Sprintf(
				"%s is on hold (%q), and nothing would enforce that: remove the annotation %s",
				key, hold, v1alpha1.AnnotationHold))
		}
	}
	work, err := j.dirtyWork(ctx)
	return append(reasons, work...), err
}

func (j *Job) dirtyWork(ctx context.Context) (reasons []string, err error) {
	ledger, err := publish.ReadLedger(ctx, j.client)
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(ledger.Dirty)) {
		reasons = append(reasons, fmt.Sprintf("the server has not finished with %s: wait until %s is Ready", key, ledger.Dirty[key].Owner))
	}
	return reasons, nil
}

// dropWork keeps the server from finishing what is dirty. What the ledger remembers, such as how to rebuild a balancer, stays.
func (j *Job) dropWork(ctx context.Context) error {
	ledger, err := publish.ReadLedger(ctx, j.client)
	if err != nil || len(ledger.Dirty) == 0 && ledger.Writing == nil {
		return err
	}
	return j.act("drop the server's unfinished work from the ledger", func() error {
		return cluster.Patch(ctx, j.client, ledger, func(l *storagev1.Ledger) error {
			l.Dirty, l.Writing = nil, nil
			return nil
		})
	})
}

// releaseOthersObjects removes what unfinished work has left on other people's objects, which only the server would remove.
func (j *Job) releaseOthersObjects(ctx context.Context) error {
	var services corev1.ServiceList
	if err := j.client.List(ctx, &services, client.InNamespace(router.Namespace)); err != nil {
		return err
	}
	for _, service := range services.Items {
		if !slices.Contains(service.Finalizers, openshift.ReserveFinalizer) {
			continue
		}
		err := j.act("take the server's finalizer off the Service "+service.Namespace+"/"+service.Name, func() error {
			return client.IgnoreNotFound(cluster.Patch(ctx, j.client, &service, func(s *corev1.Service) error {
				s.Finalizers = slices.DeleteFunc(s.Finalizers, func(name string) bool { return name == openshift.ReserveFinalizer })
				return nil
			}))
		})
		if err != nil {
			return err
		}
	}
	sets, err := j.list(ctx, machines.SetKind, client.InNamespace(machines.Namespace))
	if err != nil || len(sets) == 0 || sets[0].GetAnnotations()[machines.SuspendedAnnotation] == "" {
		return err
	}
	return j.act("end the server's hold on the control plane machine set", func() error {
		did, err := machines.Resume(ctx, j.client)
		if err == nil {
			j.notice("%s", did)
		}
		return err
	})
}
