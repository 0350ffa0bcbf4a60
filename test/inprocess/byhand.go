package inprocess

import (
	"context"

	. "github.com/onsi/gomega"
	operatorv1 "github.com/openshift/api/operator/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/router/openshift"
)

// Router returns an IngressController, or nil if there is none.
func (c *Cluster) Router(name string) *operatorv1.IngressController {
	found, err := cluster.Find[operatorv1.IngressController](context.Background(), c.World.Cluster, openshift.OperatorNamespace, name)
	NewWithT(c.T).Expect(err).NotTo(HaveOccurred())
	return found
}

// EditRouter changes an IngressController behind the server's back.
func (c *Cluster) EditRouter(name string, edit func(*operatorv1.IngressController)) {
	NewWithT(c.T).Expect(cluster.Patch(context.Background(), c.World.Cluster, c.Router(name), func(ic *operatorv1.IngressController) error {
		edit(ic)
		return nil
	})).To(Succeed())
}

// SetRouterScope does so too, and lets the ingress operator replace the balancer.
func (c *Cluster) SetRouterScope(name string, scope operatorv1.LoadBalancerScope) {
	c.EditRouter(name, func(ic *operatorv1.IngressController) {
		metav1.SetMetaDataAnnotation(&ic.ObjectMeta, "ingress.operator.openshift.io/auto-delete-load-balancer", "")
		balancerOf(ic).Scope = scope
	})
}

// RestrictRouter gives an IngressController someone else's allow-list.
func (c *Cluster) RestrictRouter(name string, ranges ...operatorv1.CIDR) {
	c.EditRouter(name, func(ic *operatorv1.IngressController) { balancerOf(ic).AllowedSourceRanges = ranges })
}

func balancerOf(ic *operatorv1.IngressController) *operatorv1.LoadBalancerStrategy {
	if ic.Spec.EndpointPublishingStrategy == nil {
		ic.Spec.EndpointPublishingStrategy = ic.Status.EndpointPublishingStrategy.DeepCopy()
	}
	return ic.Spec.EndpointPublishingStrategy.LoadBalancer
}
