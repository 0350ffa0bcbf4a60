package migrate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/apiserver"
)

// publishOpenAPI makes the APIService anew. The host decides whether to fetch an APIService's OpenAPI only when it
// first sees it, and this one was then the CRDs'. Now that they are gone, the host does not race us to make it.
func (j *Job) publishOpenAPI(ctx context.Context) error {
	service, err1 := j.findAPIService(ctx)
	switched, err2 := j.switched(ctx)
	if err := errors.Join(err1, err2); err != nil || service == nil {
		return err
	}
	if !switched || metav1.HasAnnotation(service.ObjectMeta, annotationInPlace) {
		annotations := maps.Clone(service.Annotations)
		delete(annotations, annotationInPlace)
		j.record.Registration = &apiregistrationv1.APIService{
			ObjectMeta: metav1.ObjectMeta{Name: service.Name, Labels: map[string]string{nameLabel: apiserver.Name}, Annotations: annotations},
			Spec:       service.Spec,
		}
		if err := j.save(ctx, "the APIService"); err != nil {
			return err
		}
		if err := j.act("delete the APIService, to create it anew", func() error { return j.deleteAPIService(ctx) }); err != nil {
			return err
		}
	}
	if err := j.register(ctx); err != nil {
		return err
	}
	if err := j.awaitAnswer(ctx, true); err != nil {
		return err
	}
	return j.await(ctx, "the host's OpenAPI", func(ctx context.Context) error { return j.checkOpenAPI(ctx, true) })
}

// register creates the APIService that this run, or one that was killed, has deleted.
func (j *Job) register(ctx context.Context) error {
	service, err := j.findAPIService(ctx)
	if err != nil || j.record.Registration == nil ||
		service != nil && (j.DryRun || metav1.HasAnnotation(service.ObjectMeta, annotationInPlace)) {
		return err
	}
	if service == nil {
		if err := j.awaitUnregistered(ctx); err != nil {
			return err
		}
		if err := j.act("create the APIService", func() error { return j.createAPIService(ctx) }); err != nil || j.DryRun {
			return err
		}
	}
	j.record.Registration = nil
	return j.save(ctx, "the result")
}

// createAPIService applies, because RBAC can limit that to one name, and a plain create it cannot.
func (j *Job) createAPIService(ctx context.Context) error {
	service := j.record.Registration.DeepCopy()
	service.SetGroupVersionKind(apiregistrationv1.SchemeGroupVersion.WithKind("APIService"))
	body, err := json.Marshal(service)
	if err != nil {
		return err
	}
	return j.client.Patch(ctx, service, client.RawPatch(types.ApplyPatchType, body), client.FieldOwner(apiserver.Name+"-migrate"))
}

// awaitUnregistered keeps the host from taking a delete and a create for one update.
func (j *Job) awaitUnregistered(ctx context.Context) error {
	defer j.letSwitchSpread(ctx)
	return j.await(ctx, "the host to drop the APIService", func(ctx context.Context) error {
		if err := j.discovery.Get().AbsPath("apis", v1alpha1.SchemeGroupVersion.String()).Do(ctx).Error(); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("it still routes the API"), err)
		}
		return nil
	})
}

// awaitCRDsInCharge deletes the APIService again if the host made its own so quickly that it missed the first delete.
func (j *Job) awaitCRDsInCharge(ctx context.Context) error {
	if err := j.awaitAnswer(ctx, false); err != nil {
		return err
	}
	const timeout = 10 * time.Second
	since := time.Now()
	return j.await(ctx, "the host's OpenAPI", func(ctx context.Context) error {
		err := j.checkOpenAPI(ctx, false)
		if err != nil && time.Since(since) > timeout {
			since = time.Now()
			return errors.Join(err, j.deleteAPIService(ctx))
		}
		return err
	})
}

// checkOpenAPI loads the document without which Hive syncs nothing to the cluster.
func (j *Job) checkOpenAPI(ctx context.Context, fromServer bool) error {
	document, err := j.discovery.Get().AbsPath("/openapi/v2").SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil {
		return err
	}
	has := func(path string) bool {
		return bytes.Contains(document, []byte("/apis/"+v1alpha1.SchemeGroupVersion.String()+path))
	}
	if !has("/apischemes") || has("/namespaces/{namespace}/apischemes/{name}/history") != fromServer {
		return errors.New("it does not describe the API as it is now served")
	}
	return nil
}
