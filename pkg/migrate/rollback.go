package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"

	operatorv1 "github.com/openshift/api/operator/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/router"
	"github.com/cloud-ingress/apiserver/pkg/router/openshift"
)

// Rollback hands the cluster back to the old operator, from any point of a migration. The server need not be running.
func (j *Job) Rollback(ctx context.Context) error {
	return j.run(ctx, "Rolled back: the old CRDs have the API. The server is idle, and `uninstall` removes it.",
		step{"check the cluster", inOrder(j.checkMigrationRights, j.readFacts, j.loadRecord, j.checkRollback)},
		step{"restore the old CRDs", inOrder(j.register, j.untilCopied(j.restoreCRDs))},
		step{"copy the current objects into them", j.untilCopied(j.copyBack)},
		step{"switch the APIService", inOrder(j.whileSwitched(j.serveCRDs, j.switchToCRDs), j.awaitCRDsInCharge)},
		step{"take the server off its work", j.relieveServer},
		step{"start the old operator", inOrder(j.returnMetrics, j.startOperator)},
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

// untilCopied also skips a step once a side door has been shut again, which happens only after a whole copy.
func (j *Job) untilCopied(run func(context.Context) error) func(context.Context) error {
	return j.whileSwitched(func(ctx context.Context) error {
		for _, k := range j.kinds {
			if live, err := j.findCRD(ctx, k); err != nil || j.record.Returned != nil && live != nil && !hasSideDoor(live) {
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
			return errors.New("neither the server nor the old CRDs have the API: apply the overlay artifacts/deploy/base, then roll back")
		}
	}
	if !switched {
		return nil
	}
	obstacles, err1 := j.unfinished(ctx)
	risks, err2 := j.weighDowngrade(ctx)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	return j.overrule(append(obstacles, risks...))
}

// weighDowngrade reports what the objects lose, and returns the ways in which the old operator could change exposure.
func (j *Job) weighDowngrade(ctx context.Context) (risks []string, err error) {
	objects, unreadable, err1 := j.stored(ctx)
	marked, err2 := j.markedRouters(ctx)
	for _, name := range unreadable {
		risks = append(risks, name+" cannot be read, and would be left out: use the release that wrote it")
	}
	for _, key := range sortedIDs(objects) {
		d := downgraded(objects[key], j.facts)
		for _, loss := range d.losses {
			j.notice("%s: %s", key, loss)
		}
		if leavesRouters := normalize.LeavesRouters(d.object.GetLabels()) && router.Since(j.facts, router.HandBackSince); !leavesRouters {
			for _, name := range unlisted(d.object, marked) {
				d.risks = append(d.risks, fmt.Sprintf("it does not list the router %s, which the old operator would delete: list every router in one PublishingStrategy, and keep no other", name))
			}
		}
		for _, risk := range d.risks {
			risks = append(risks, fmt.Sprintf("%s: %s", key, risk))
		}
	}
	return risks, errors.Join(err1, err2)
}

func (j *Job) markedRouters(ctx context.Context) (names []string, err error) {
	var routers operatorv1.IngressControllerList
	err = j.client.List(ctx, &routers, client.InNamespace(openshift.OperatorNamespace))
	for _, ic := range routers.Items {
		if handedBack := ic.Name == normalize.DefaultRouter && router.Since(j.facts, router.HandBackSince); router.IsOurs(&ic) && !handedBack {
			names = append(names, ic.Name)
		}
	}
	return names, err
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

func (j *Job) restoreCRD(ctx context.Context, k *kind) error {
	live, err1 := j.findCRD(ctx, k)
	saved, err2 := j.record.crd(k)
	switch err := errors.Join(err1, err2); {
	case err != nil:
		return err
	case live != nil && live.DeletionTimestamp == nil:
		return j.openSideDoor(ctx, k, live)
	}
	if err := j.awaitCRDGone(ctx, k); err != nil {
		return err
	}
	saved.UID, saved.Spec = "", withSideDoor(saved.Spec)
	if err := j.act("create the CRD "+saved.Name, func() error { return j.client.Create(ctx, saved) }); err != nil {
		return err
	}
	return j.awaitOldAPI(ctx, k, sideDoor)
}

func (j *Job) serveCRDs(ctx context.Context) error {
	for _, k := range j.kinds {
		live, err := j.findCRD(ctx, k)
		if err == nil && live != nil {
			err = j.reshape(ctx, fmt.Sprintf("serve the old %s at %s again", k.Names().Resource, frontDoor), live, withoutSideDoor(live.Spec))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// current returns the server's objects as the old CRDs are to have them.
func (j *Job) current(ctx context.Context) (map[id]v1alpha1.Object, intents, error) {
	objects, _, err := j.stored(ctx)
	if err != nil {
		return nil, nil, err
	}
	for key, object := range objects {
		objects[key] = downgraded(object, j.facts).object
	}
	wanted, err := intentsOf(objects)
	return objects, wanted, err
}

// copyBack makes the old CRDs a copy of the server's storage, for as long as that is what clients see.
func (j *Job) copyBack(ctx context.Context) error {
	objects, wanted, err := j.current(ctx)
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
		if old, err = j.readOld(ctx, j.kinds, sideDoor); err != nil {
			return err
		}
	}
	for key := range old {
		if _, kept := objects[key]; !kept {
			objects[key] = nil
		}
	}
	for _, key := range sortedIDs(objects) {
		if err := j.putOld(ctx, key, objects[key], old[key], sideDoor); err != nil {
			return err
		}
	}
	return nil
}

// addSetAside brings back the objects that were never imported, but only beside the same objects as then.
// Otherwise the old operator might act on one that has long been replaced.
func (j *Job) addSetAside(ctx context.Context, objects map[id]v1alpha1.Object) error {
	stored, _, err1 := j.stored(ctx)
	now, err2 := intentsOf(stored)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	for _, key := range sortedIDs(j.record.SetAside) {
		if j.record.SetAside[key] == beingDeleted || objects[key] != nil {
			continue
		}
		object := j.kindOf(key).New()
		if j.changedSinceImport(j.kindOf(key), now) || yaml.Unmarshal([]byte(j.record.files[string(key)]), object) != nil {
			j.notice("%s was never imported, and its kind has changed since, so it stays under the key %s of the ConfigMap %s", key, string(key), RecordName)
			continue
		}
		objects[key] = object
	}
	return nil
}

func (j *Job) changedSinceImport(k *kind, now intents) bool {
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

// putOld makes an old object like the given one, or deletes it if that is nil.
func (j *Job) putOld(ctx context.Context, key id, object v1alpha1.Object, old *unstructured.Unstructured, version string) error {
	_, namespace, name := key.parts()
	api := j.oldAPI(j.kindOf(key), version).Namespace(namespace)
	if old != nil && (object == nil || old.GetDeletionTimestamp() != nil) {
		if err := j.clearFinalizers(ctx, key, old, version); err != nil {
			return err
		}
		err := j.act("delete the old "+key.String(), func() error { return client.IgnoreNotFound(api.Delete(ctx, name, metav1.DeleteOptions{})) })
		if old = nil; err != nil {
			return err
		}
	}
	if object == nil {
		return nil
	}
	if old != nil {
		if live, _ := j.decode(oldObjects{key: old}); sameIntent(live[key], object) {
			return nil
		}
	}
	manifest, err := oldManifest(j.kindOf(key), object, old, version)
	if err != nil {
		return err
	}
	return j.act("copy "+key.String(), func() error {
		if old == nil {
			_, err = api.Create(ctx, manifest, metav1.CreateOptions{})
		} else {
			_, err = api.Update(ctx, manifest, metav1.UpdateOptions{})
		}
		return err
	})
}

func oldManifest(k *kind, object v1alpha1.Object, old *unstructured.Unstructured, version string) (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	manifest := old.DeepCopy()
	if manifest == nil {
		manifest = &unstructured.Unstructured{}
		manifest.SetAPIVersion(v1alpha1.GroupName + "/" + version)
		manifest.SetKind(k.Names().Kind)
		manifest.SetName(object.GetName())
		manifest.SetOwnerReferences(object.GetOwnerReferences())
		manifest.SetFinalizers(object.GetFinalizers())
	}
	manifest.SetLabels(object.GetLabels())
	manifest.SetAnnotations(object.GetAnnotations())
	manifest.Object["spec"] = fields["spec"]
	if scheme, ok := object.(*v1alpha1.APIScheme); ok {
		// The old schema requires the name, even if it is empty.
		err = unstructured.SetNestedField(manifest.Object, scheme.Spec.ManagementAPIServerIngress.DNSName, "spec", "managementAPIServerIngress", "dnsName")
	}
	return manifest, err
}
