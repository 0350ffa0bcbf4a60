package sweep_test

import (
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/admin"
	"github.com/cloud-ingress/apiserver/pkg/router/openshift"
	. "github.com/cloud-ingress/apiserver/test/inprocess"
)

// These change the cluster behind the server's back.

func defaultController(c *Cluster) *operatorv1.IngressController {
	found, err := cluster.Find[operatorv1.IngressController](background, c.World.Cluster, openshift.OperatorNamespace, "default")
	must(err)
	return found
}

func editController(c *Cluster, edit func(*operatorv1.IngressController)) {
	must(cluster.Patch(background, c.World.Cluster, defaultController(c), func(ic *operatorv1.IngressController) error {
		edit(ic)
		return nil
	}))
}

func strategyIn(ic *operatorv1.IngressController) *operatorv1.LoadBalancerStrategy {
	if ic.Spec.EndpointPublishingStrategy == nil {
		ic.Spec.EndpointPublishingStrategy = ic.Status.EndpointPublishingStrategy.DeepCopy()
	}
	return ic.Spec.EndpointPublishingStrategy.LoadBalancer
}

func setScope(ic *operatorv1.IngressController, scope operatorv1.LoadBalancerScope) {
	metav1.SetMetaDataAnnotation(&ic.ObjectMeta, "ingress.operator.openshift.io/auto-delete-load-balancer", "")
	strategyIn(ic).Scope = scope
}

func adminService(c *Cluster) *corev1.Service {
	found, err := cluster.Find[corev1.Service](background, c.World.Cluster, admin.Namespace, "rh-api")
	must(err)
	return found
}

func adminRanges(c *Cluster) []string {
	if service := adminService(c); service != nil {
		return service.Spec.LoadBalancerSourceRanges
	}
	return nil
}

func editAdminRanges(c *Cluster, ranges ...string) {
	must(cluster.Patch(background, c.World.Cluster, adminService(c), func(service *corev1.Service) error {
		service.Spec.LoadBalancerSourceRanges = ranges
		return nil
	}))
}

func closeAdminService(c *Cluster) {
	must(cluster.Patch(background, c.World.Cluster, adminService(c), func(service *corev1.Service) error {
		service.Spec.Type, service.Spec.LoadBalancerSourceRanges = corev1.ServiceTypeClusterIP, nil
		return nil
	}))
}
