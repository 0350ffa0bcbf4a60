// Package gateway publishes a router as a Gateway of the Gateway API.
//
// The API has no field for a balancer's scope, type or allow-list. They go in spec.infrastructure.annotations,
// which an implementation need not pass on to its Service. So every Gateway starts sealed, and opens only once its
// Service shows them. Its scope, type and class never change: it is replaced by one that starts sealed again.
package gateway

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// Backend is the Gateway API as a router.Backend.
type Backend struct{}

// Controller is Gateway.
func (Backend) Controller() v1alpha1.Controller { return v1alpha1.Gateway }

// Unavailable is nil but for OpenShift's default router.
func (Backend) Unavailable(name string, facts cluster.Facts) error {
	return router.RefuseOpenShiftsDefault("the Gateway", name, facts)
}

// Refusal keeps the console's domain with OpenShift's router. The ingress operator would point it at either.
func (Backend) Refusal(name string, goal router.Goal, facts cluster.Facts) error {
	if !facts.OpenShift || goal.Domain != facts.AppsDomain {
		return nil
	}
	return publish.Refusef("the ingress %s would take *.%s from OpenShift's default router: choose another dnsName",
		name, goal.Domain)
}

// Ports counts HTTP, HTTPS and the status port that Istio adds.
func (Backend) Ports() int { return 3 }

// Triggers are none: whatever changes who can reach a Gateway shows in its Service.
func (Backend) Triggers(bool) []cluster.Trigger { return nil }

// NewMemory returns an empty memory.
func (Backend) NewMemory() (string, router.Memory) { return "gateway", &memory{} }

// List names the Gateways that are ours, and those that have gone ahead of their Service.
func (Backend) List(ctx context.Context, c client.Reader, _ cluster.Facts) (found []router.Listed, err error) {
	gateways, installed, err := listGateways(ctx, c)
	if !installed {
		return nil, err
	}
	for i := range gateways {
		if router.IsOurs(&gateways[i]) {
			found = append(found, router.Listed{Name: gateways[i].Name})
		}
	}
	services, err := listServices(ctx, c, client.HasLabels{gatewayv1.GatewayNameLabelKey})
	for i := range services {
		name := services[i].Labels[gatewayv1.GatewayNameLabelKey]
		if router.IsOurs(&services[i]) && named(gateways, name) == nil {
			found = append(found, router.Listed{Name: name})
		}
	}
	return found, err
}
