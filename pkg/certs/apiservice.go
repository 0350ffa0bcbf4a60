package certs

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
)

// APIServiceName is the APIService of the public API.
const APIServiceName = v1alpha1.APIServiceName

const fieldOwner = "cloud-ingress-apiserver"

// LabelAutomanaged marks the APIService that the host keeps for cloud-ingress-operator's CRDs.
// While it is there, the host reverts every edit.
const LabelAutomanaged = "kube-aggregator.kubernetes.io/automanaged"

// injectorAnnotations each ask another party to set caBundle.
var injectorAnnotations = []string{
	"service.beta.openshift.io/inject-cabundle",
	"cert-manager.io/inject-ca-from",
	"cert-manager.io/inject-ca-from-secret",
}

// Register creates the APIService, for an installer that cannot ship one. It leaves an existing
// one as it is, and leaves the TLS fields to the certificate's owner, whom the annotations may name.
func Register(ctx context.Context, c client.Client, opts Options, annotations map[string]string) error {
	switch existing, err := cluster.Find[apiregistrationv1.APIService](ctx, c, "", APIServiceName); {
	case err != nil:
		return fmt.Errorf("read APIService %s: %w", APIServiceName, err)
	case existing != nil:
		return nil
	}
	service := newAPIService(opts.withDefaults(), annotations)
	body, err := json.Marshal(service)
	if err != nil {
		return err
	}
	// An apply names its object in the URL, so RBAC can allow this one APIService and no other.
	if err := c.Patch(ctx, service, client.RawPatch(types.ApplyPatchType, body), client.FieldOwner(fieldOwner)); err != nil {
		return fmt.Errorf("create APIService %s: %w", APIServiceName, err)
	}
	return nil
}

func newAPIService(opts Options, annotations map[string]string) *apiregistrationv1.APIService {
	return &apiregistrationv1.APIService{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiregistrationv1.SchemeGroupVersion.String(), Kind: "APIService"},
		ObjectMeta: metav1.ObjectMeta{Name: APIServiceName, Annotations: annotations},
		Spec: apiregistrationv1.APIServiceSpec{
			Group:                v1alpha1.GroupName,
			Version:              v1alpha1.SchemeGroupVersion.Version,
			GroupPriorityMinimum: 1000,
			VersionPriority:      15,
			Service:              &apiregistrationv1.ServiceReference{Namespace: opts.Namespace, Name: opts.ServiceName, Port: &opts.ServicePort},
		},
	}
}

// leadsHere reports whether the APIService has been handed to this server.
func leadsHere(service *apiregistrationv1.APIService, opts Options) bool {
	if service == nil || metav1.HasLabel(service.ObjectMeta, LabelAutomanaged) {
		return false
	}
	target := service.Spec.Service
	return target != nil && target.Namespace == opts.Namespace && target.Name == opts.ServiceName
}

// setBundle fails with a conflict if the APIService has changed since it was read.
func setBundle(ctx context.Context, c client.Client, service *apiregistrationv1.APIService, bundle []byte) error {
	for _, annotation := range injectorAnnotations {
		if value := service.Annotations[annotation]; value != "" && value != "false" {
			return fmt.Errorf("APIService %s has the annotation %s, so its caBundle has another owner: "+
				"give the server that owner's certificate with --tls-cert-file, or remove the annotation", APIServiceName, annotation)
		}
	}
	if bytes.Equal(service.Spec.CABundle, bundle) {
		return nil
	}
	patch := client.MergeFromWithOptions(service.DeepCopy(), client.MergeFromWithOptimisticLock{})
	// The host refuses a bundle while verification is off.
	service.Spec.CABundle, service.Spec.InsecureSkipTLSVerify = bundle, false
	if err := c.Patch(ctx, service, patch); err != nil {
		return fmt.Errorf("set the caBundle of APIService %s: %w", APIServiceName, err)
	}
	return nil
}
