package router

import (
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
)

func TestWhereScopeChangesInPlaceTheAddressTells(t *testing.T) {
	traits := cloud.TraitsOf(configv1.GCPPlatformType)
	for _, tc := range []struct {
		asked, actual v1alpha1.Listening
		ip            string
	}{
		{v1alpha1.Internal, v1alpha1.External, "203.0.113.4"},
		{v1alpha1.Internal, v1alpha1.Internal, "10.0.0.4"},
		{v1alpha1.Internal, v1alpha1.Internal, "100.64.0.4"},
		{v1alpha1.External, v1alpha1.Internal, "10.0.0.4"},
		{v1alpha1.External, v1alpha1.External, "203.0.113.4"},
	} {
		service := &corev1.Service{Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer}}
		service.Annotations = traits.Annotate(nil, tc.asked, "")
		service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: tc.ip}}
		b := Balancer{Traits: traits, Service: service}
		private := tc.asked == v1alpha1.Internal && tc.actual == v1alpha1.Internal
		if b.Report("a.test").Scope != tc.actual || b.Serves(tc.asked) != (tc.asked == tc.actual) || b.MayBePublic() == private {
			t.Errorf("%+v: scope %s, serves %v, may be public %v", tc, b.Scope(), b.Serves(tc.asked), b.MayBePublic())
		}
	}
}
