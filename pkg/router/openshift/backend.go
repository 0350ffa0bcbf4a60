package openshift

import (
	"context"
	"fmt"

	operatorv1 "github.com/openshift/api/operator/v1"
	ingressv1 "github.com/openshift/api/operatoringress/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// Backend is OpenShift's router as a router.Backend.
type Backend struct{}

// Controller is OpenShift.
func (Backend) Controller() v1alpha1.Controller { return v1alpha1.OpenShift }

// Unavailable is nil on OpenShift.
func (Backend) Unavailable(name string, facts cluster.Facts) error {
	if facts.OpenShift {
		return nil
	}
	return publish.Refusef("the ingress %s asks for OpenShift's router, but this cluster is not OpenShift: "+
		"set controller to NGINX, or leave it out", name)
}

// Refusal turns down an allow-list on a release that has none.
func (Backend) Refusal(name string, goal router.Goal, facts cluster.Facts) error {
	if len(goal.Ranges) == 0 || router.Since(facts, RangesSince) {
		return nil
	}
	return publish.Refusef("the ingress %s has allowedCIDRBlocks, which OpenShift's router supports from 4.%d, "+
		"and the cluster runs %s: remove them, or upgrade", name, RangesSince, facts.Version)
}

// Ports counts HTTP and HTTPS.
func (Backend) Ports() int { return 2 }

// Triggers are the IngressControllers and their DNSRecords.
func (Backend) Triggers(onOpenShift bool) []cluster.Trigger {
	if !onOpenShift {
		return nil
	}
	return []cluster.Trigger{
		{Kind: operatorv1.GroupVersion.WithKind("IngressController"), Namespace: OperatorNamespace},
		{Kind: ingressv1.GroupVersion.WithKind("DNSRecord"), Namespace: OperatorNamespace},
	}
}

// NewMemory returns a *Memory.
func (Backend) NewMemory() (string, router.Memory) { return "openShift", &Memory{} }

// List names the IngressControllers that are published through a load balancer, whoever owns them.
func (Backend) List(ctx context.Context, c client.Reader, facts cluster.Facts) (found []router.Listed, err error) {
	if !facts.OpenShift {
		return nil, nil
	}
	all, err := listControllers(ctx, c)
	for _, ic := range all {
		if hasBalancer(&ic) {
			foreign := !isOurs(&ic) && ic.Name != normalize.DefaultRouter
			found = append(found, router.Listed{Name: ic.Name, Foreign: foreign})
		}
	}
	return found, err
}

func listControllers(ctx context.Context, c client.Reader) ([]controller, error) {
	var all operatorv1.IngressControllerList
	if err := c.List(ctx, &all, client.InNamespace(OperatorNamespace)); err != nil {
		return nil, fmt.Errorf("list the IngressControllers: %w", err)
	}
	return all.Items, nil
}
