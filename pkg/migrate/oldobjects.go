package migrate

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// oldObjects are custom resources, in every namespace.
type oldObjects map[id]*unstructured.Unstructured

func (j *Job) readOld(ctx context.Context, kinds []*kind, version string) (oldObjects, error) {
	objects := oldObjects{}
	for _, k := range kinds {
		list, err := j.oldAPI(k, version).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, fmt.Errorf("list the old %s: %w", k.Names().Resource, err)
		}
		for _, object := range list.Items {
			objects[k.idOf(&object)] = &object
		}
	}
	return objects, nil
}

// portable returns a copy of an old object without what the host and the old operator have put on it.
func portable(old *unstructured.Unstructured) *unstructured.Unstructured {
	object := old.DeepCopy()
	object.SetAPIVersion(v1alpha1.SchemeGroupVersion.String())
	object.SetResourceVersion("")
	delete(object.Object, "status")
	object.SetFinalizers(slices.DeleteFunc(object.GetFinalizers(), func(name string) bool { return name == v1alpha1.LegacyFinalizer }))
	object.SetManagedFields(slices.DeleteFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource != "" || entry.APIVersion != object.GetAPIVersion()
	}))
	return object
}

// decode also says why it leaves an object out.
func (j *Job) decode(old oldObjects) (objects map[id]v1alpha1.Object, leftOut map[id]string) {
	objects, leftOut = map[id]v1alpha1.Object{}, map[id]string{}
	for key, raw := range old {
		object := j.kindOf(key).New()
		switch err := runtime.DefaultUnstructuredConverter.FromUnstructured(portable(raw).Object, object); {
		case err != nil:
			leftOut[key] = err.Error()
		case object.GetDeletionTimestamp() != nil:
			leftOut[key] = beingDeleted
		default:
			objects[key] = object
		}
	}
	return objects, leftOut
}

const beingDeleted = "it is being deleted"

// clearFinalizers lets old objects go. An imported copy keeps every finalizer but the old operator's.
func (j *Job) clearFinalizers(ctx context.Context, key id, old *unstructured.Unstructured, version string) error {
	if len(old.GetFinalizers()) == 0 {
		return nil
	}
	return j.act("clear the finalizers of the old "+key.String(), func() error {
		_, err := j.oldAPI(j.kindOf(key), version).Namespace(old.GetNamespace()).
			Patch(ctx, old.GetName(), types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		return client.IgnoreNotFound(err)
	})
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
		if live, _ := j.decode(oldObjects{key: old}); sameDeclaration(live[key], object) {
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
		err = unstructured.SetNestedField(manifest.Object, scheme.Spec.ManagementAPIServerIngress.DNSName,
			"spec", "managementAPIServerIngress", "dnsName")
	}
	return manifest, err
}
