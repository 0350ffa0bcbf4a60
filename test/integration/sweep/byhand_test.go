package sweep_test

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/admin"
	. "github.com/cloud-ingress/apiserver/test/inprocess"
)

// These change the cluster behind the server's back.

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
