package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
)

// temporaryVersion is a second version that the old CRDs serve for a few seconds. An APIService covers one version, so
// the old objects can be reached there while the server has v1alpha1. That is why no write around a switch is lost.
const temporaryVersion = "migration"

var servedVersion = v1alpha1.SchemeGroupVersion.Version

type crd = apiextensionsv1.CustomResourceDefinition

func (j *Job) findCRD(ctx context.Context, k *kind) (*crd, error) {
	return cluster.Find[crd](ctx, j.client, "", k.crdName())
}

// oldCRDs returns those that exist.
func (j *Job) oldCRDs(ctx context.Context) (found []*crd, err error) {
	for _, k := range j.kinds {
		definition, err := j.findCRD(ctx, k)
		if err != nil {
			return nil, err
		}
		if definition != nil {
			found = append(found, definition)
		}
	}
	return found, nil
}

func (j *Job) oldAPI(k *kind, version string) dynamic.NamespaceableResourceInterface {
	return j.dynamic.Resource(schema.GroupVersionResource{Group: v1alpha1.GroupName, Version: version, Resource: k.Names().Resource})
}

func isTemporaryVersion(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
	return v.Name == temporaryVersion
}

func hasTemporaryVersion(definition *crd) bool {
	return slices.ContainsFunc(definition.Spec.Versions, isTemporaryVersion)
}

func withoutTemporaryVersion(spec apiextensionsv1.CustomResourceDefinitionSpec) apiextensionsv1.CustomResourceDefinitionSpec {
	spec.Versions = slices.DeleteFunc(slices.Clone(spec.Versions), isTemporaryVersion)
	spec.Versions[0].Served = true
	return spec
}

// withTemporaryVersion also stops serving v1alpha1: beside the server's, it would break the host's OpenAPI.
func withTemporaryVersion(spec apiextensionsv1.CustomResourceDefinitionSpec) apiextensionsv1.CustomResourceDefinitionSpec {
	front, side := spec.Versions[0], spec.Versions[0]
	front.Served = false
	side.Name, side.Served, side.Storage = temporaryVersion, true, false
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

func (j *Job) serveTemporaryVersion(ctx context.Context, k *kind, definition *crd) error {
	what := fmt.Sprintf("serve the old %s at the version %q only", k.Names().Resource, temporaryVersion)
	if err := j.reshape(ctx, what, definition, withTemporaryVersion(definition.Spec)); err != nil {
		return err
	}
	return j.awaitOldAPI(ctx, k, temporaryVersion)
}

func (j *Job) awaitOldAPI(ctx context.Context, k *kind, version string) error {
	return j.await(ctx, "the CRD "+k.crdName()+" to be served", func(ctx context.Context) error {
		_, err := j.oldAPI(k, version).List(ctx, metav1.ListOptions{})
		return err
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

func (j *Job) restoreCRD(ctx context.Context, k *kind) error {
	live, err1 := j.findCRD(ctx, k)
	saved, err2 := j.record.crd(k)
	switch err := errors.Join(err1, err2); {
	case err != nil:
		return err
	case live != nil && live.DeletionTimestamp == nil:
		return j.serveTemporaryVersion(ctx, k, live)
	}
	if err := j.awaitCRDGone(ctx, k); err != nil {
		return err
	}
	saved.UID, saved.Spec = "", withTemporaryVersion(saved.Spec)
	if err := j.act("create the CRD "+saved.Name, func() error { return j.client.Create(ctx, saved) }); err != nil {
		return err
	}
	return j.awaitOldAPI(ctx, k, temporaryVersion)
}

func (j *Job) serveCRDs(ctx context.Context) error {
	for _, k := range j.kinds {
		live, err := j.findCRD(ctx, k)
		if err == nil && live != nil {
			err = j.reshape(ctx, fmt.Sprintf("serve the old %s at %s again", k.Names().Resource, servedVersion), live, withoutTemporaryVersion(live.Spec))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
