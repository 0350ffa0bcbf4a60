package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
)

// sideDoor is a second version that the old CRDs serve for a few seconds. An APIService covers one version, so
// the old objects can be reached there while the server has v1alpha1. That is why no write around a switch is lost.
const sideDoor = "migration"

var frontDoor = v1alpha1.SchemeGroupVersion.Version

type crd = apiextensionsv1.CustomResourceDefinition

func (j *Job) findCRD(ctx context.Context, k *kind) (*crd, error) {
	return cluster.Find[crd](ctx, j.client, "", k.crdName())
}

func (j *Job) oldAPI(k *kind, version string) dynamic.NamespaceableResourceInterface {
	return j.dynamic.Resource(schema.GroupVersionResource{Group: v1alpha1.GroupName, Version: version, Resource: k.Names().Resource})
}

func hasSideDoor(definition *crd) bool {
	return slices.ContainsFunc(definition.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == sideDoor })
}

func withoutSideDoor(spec apiextensionsv1.CustomResourceDefinitionSpec) apiextensionsv1.CustomResourceDefinitionSpec {
	spec.Versions = slices.DeleteFunc(slices.Clone(spec.Versions), func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == sideDoor })
	spec.Versions[0].Served = true
	return spec
}

// withSideDoor also stops serving v1alpha1: beside the server's, it would break the host's OpenAPI.
func withSideDoor(spec apiextensionsv1.CustomResourceDefinitionSpec) apiextensionsv1.CustomResourceDefinitionSpec {
	front, side := spec.Versions[0], spec.Versions[0]
	front.Served = false
	side.Name, side.Served, side.Storage = sideDoor, true, false
	spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{front, side}
	return spec
}

func (j *Job) reshape(ctx context.Context, what string, definition *crd, spec apiextensionsv1.CustomResourceDefinitionSpec) error {
	if equality.Semantic.DeepEqual(definition.Spec, spec) {
		return nil
	}
	return j.act(what, func() error {
		return cluster.Patch(ctx, j.client, definition, func(edited *crd) error {
			edited.Spec = spec
			return nil
		})
	})
}

func (j *Job) openSideDoor(ctx context.Context, k *kind, definition *crd) error {
	what := fmt.Sprintf("serve the old %s at the version %q only", k.Names().Resource, sideDoor)
	if err := j.reshape(ctx, what, definition, withSideDoor(definition.Spec)); err != nil {
		return err
	}
	return j.awaitOldAPI(ctx, k, sideDoor)
}

func (j *Job) awaitOldAPI(ctx context.Context, k *kind, version string) error {
	return j.await(ctx, "the CRD "+k.crdName()+" to be served", func(ctx context.Context) error {
		_, err := j.oldAPI(k, version).List(ctx, metav1.ListOptions{})
		return err
	})
}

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

func (j *Job) awaitCRDGone(ctx context.Context, k *kind) error {
	return j.await(ctx, "the CRD "+k.crdName()+" to go", func(ctx context.Context) error {
		definition, err := j.findCRD(ctx, k)
		if definition != nil {
			return errors.New("it is still being deleted; its status says why")
		}
		return err
	})
}
