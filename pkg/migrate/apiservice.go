package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/apiserver"
	"github.com/cloud-ingress/apiserver/pkg/certs"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
)

const (
	// annotationInPlace marks an APIService that was the CRDs', and is therefore missing from the host's OpenAPI.
	annotationInPlace = v1alpha1.GroupName + "/switched-in-place"
	// switchSpread is the time that every instance of the host gets to learn of a switch.
	switchSpread = time.Second
)

// findAPIService returns nil if there is none.
func (j *Job) findAPIService(ctx context.Context) (*apiregistrationv1.APIService, error) {
	return cluster.Find[apiregistrationv1.APIService](ctx, j.client, "", certs.APIServiceName)
}

// switched reports whether the API's requests go to the server.
func (j *Job) switched(ctx context.Context) (bool, error) {
	service, err := j.findAPIService(ctx)
	if err == nil && service == nil {
		return j.record.Registration != nil, nil
	}
	if err != nil || service.Spec.Service == nil || metav1.HasLabel(service.ObjectMeta, certs.LabelAutomanaged) {
		return false, err
	}
	if target := service.Spec.Service; target.Namespace != j.Namespace || !strings.HasPrefix(target.Name, apiserver.Name) {
		return false, fmt.Errorf("the APIService %s leads to the Service %s/%s, "+
			"which is not the server in %s: check --namespace",
			service.Name, target.Namespace, target.Name, j.Namespace)
	}
	return true, nil
}

// switchToServer takes one patch: after a delete, the host would make its own APIService again first.
func (j *Job) switchToServer(ctx context.Context) error {
	return j.act("point the APIService at the server", func() error {
		service, err := j.findAPIService(ctx)
		if err != nil || service == nil {
			return cmp.Or(err, errors.New("it does not exist; the host makes it once the old CRDs are served"))
		}
		return cluster.Patch(ctx, j.client, service, func(service *apiregistrationv1.APIService) error {
			delete(service.Labels, certs.LabelAutomanaged)
			service.Spec.Service = &apiregistrationv1.ServiceReference{Namespace: j.Namespace, Name: apiserver.Name, Port: &j.ServicePort}
			metav1.SetMetaDataAnnotation(&service.ObjectMeta, annotationInPlace, "true")
			maps.Copy(service.Annotations, j.APIServiceAnnotations)
			return nil
		})
	})
}

// annotateAPIService lets a second run name the CA injector that the first left out.
func (j *Job) annotateAPIService(ctx context.Context) error {
	service, err := j.findAPIService(ctx)
	if err != nil || service == nil || labels.SelectorFromValidatedSet(j.APIServiceAnnotations).Matches(labels.Set(service.Annotations)) {
		return err
	}
	return j.act("annotate the APIService", func() error {
		return cluster.Patch(ctx, j.client, service, func(service *apiregistrationv1.APIService) error {
			service.Annotations = labels.Merge(service.Annotations, j.APIServiceAnnotations)
			return nil
		})
	})
}

// switchToCRDs leaves no gap: with no APIService, requests fall through to the CRDs, and the host makes a new one.
// After an edit in place it would keep the server's OpenAPI beside the CRDs', and then serve none.
func (j *Job) switchToCRDs(ctx context.Context) error {
	return j.act("give the API back to the CRDs", func() error { return j.deleteAPIService(ctx) })
}

func (j *Job) deleteAPIService(ctx context.Context) error {
	service := &apiregistrationv1.APIService{ObjectMeta: metav1.ObjectMeta{Name: certs.APIServiceName}}
	return client.IgnoreNotFound(j.client.Delete(ctx, service))
}

// awaitAnswer asks through the host, as a client would. The APIService's own condition is not enough: its probe skips TLS verification.
func (j *Job) awaitAnswer(ctx context.Context, fromServer bool) error {
	return j.await(ctx, "the API to answer", func(ctx context.Context) error {
		var served metav1.APIResourceList
		if err := j.discovery.Get().AbsPath("apis", v1alpha1.SchemeGroupVersion.String()).Do(ctx).Into(&served); err != nil {
			return err
		}
		if v1alpha1.IsFromServer(&served) != fromServer {
			return errors.New("the host has not taken up the switch")
		}
		for _, k := range j.kinds {
			if _, err := j.oldAPI(k, servedVersion).List(ctx, metav1.ListOptions{}); err != nil {
				return err
			}
		}
		return nil
	})
}

func (j *Job) letSwitchSpread(ctx context.Context) {
	if j.DryRun {
		return
	}
	select {
	case <-ctx.Done():
	case <-time.After(switchSpread):
	}
}
