package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	ingressv1 "github.com/openshift/api/operatoringress/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// view is an observation, bound to a goal.
type view struct {
	*observation
	goal router.Goal
}

// observation is one Gateway, its load balancer and its records. The steps keep it up to date.
type observation struct {
	client client.Client
	facts  cluster.Facts
	traits cloud.ServiceTraits
	name   string
	memory *memory
	urgent bool
	// asked is the goal as it was given.
	asked router.Goal
	// was is the stored goal that a write is changing, if any.
	was *router.Goal
	// inherited is router.Request.OthersRanges.
	inherited *[]string

	// installed is false on a cluster without the Gateway API.
	installed bool
	// object is nil if there is none of this name. Created is true if this view made it.
	object      *gatewayv1.Gateway
	created     bool
	classes     classes
	balancer    router.Balancer
	certificate router.Certificate
	dns         router.Wildcard
	// records are the ingress operator's, unless recordsErr kept them from being read.
	records    []ingressv1.DNSRecord
	recordsErr error
}

// Observe reads the Gateway that the request names.
func (Backend) Observe(ctx context.Context, r router.Request) (router.View, error) {
	kept, traits := r.Memory.(*memory), cloud.TraitsOf(r.Facts.Platform)
	v := &view{goal: r.Goal, observation: &observation{
		client: r.Client, facts: r.Facts, traits: traits, name: r.Name, memory: kept, urgent: r.Urgent, asked: r.Goal, was: r.Was,
		balancer: router.Balancer{Traits: traits}, inherited: r.OthersRanges,
		dns: router.Wildcard{Connect: r.Connect, Facts: r.Facts, Domains: &kept.Domains, Addresses: &kept.Addresses},
	}}
	if err := v.refresh(ctx); err != nil || !v.installed {
		return v, err
	}
	v.certificate = router.ReadCertificate(ctx, r.Client, r.Goal)
	if _, exists := v.Met(); r.Goal.Intent == router.Published || r.Goal.Intent == router.Rescoped && exists {
		v.classes = readClasses(ctx, r.Client)
	}
	return v, nil
}

// completed binds the observation to the goal, with what that leaves to the Gateway filled in.
func (v *view) completed() *view {
	found, _ := v.Met()
	goal := v.asked
	switch goal.Intent {
	case router.Published:
		goal = goal.Keeping(found)
		goal.Class = cmp.Or(goal.Class, found.Class, v.classes.only())
	case router.Rescoped:
		goal = found
	}
	return &view{observation: v.observation, goal: goal}
}

// listGateways serves for a single one too: a get cannot tell a missing object from a kind that
// was removed since discovery.
func listGateways(ctx context.Context, c client.Reader) (_ []gatewayv1.Gateway, installed bool, _ error) {
	var list gatewayv1.GatewayList
	switch err := c.List(ctx, &list, client.InNamespace(router.Namespace)); {
	case cluster.IsAbsent(err):
		return nil, false, nil
	case err != nil:
		return nil, false, fmt.Errorf("list the Gateways: %w", err)
	}
	return list.Items, true, nil
}

func named(gateways []gatewayv1.Gateway, name string) *gatewayv1.Gateway {
	if i := slices.IndexFunc(gateways, func(g gatewayv1.Gateway) bool { return g.Name == name }); i >= 0 {
		return &gateways[i]
	}
	return nil
}

func listServices(ctx context.Context, c client.Reader, selector client.ListOption) ([]corev1.Service, error) {
	var list corev1.ServiceList
	if err := c.List(ctx, &list, client.InNamespace(router.Namespace), selector); err != nil {
		return nil, fmt.Errorf("list the Gateways' Services: %w", err)
	}
	return list.Items, nil
}

// refresh reads the Gateway before its Service, so that an address in its status has a Service that can be seen.
func (v *view) refresh(ctx context.Context) error {
	// Every router of another controller is asked to give way, which should cost it as little as can be.
	givesWay := v.asked.Intent == router.Removed && !v.memory.Made
	gateways, installed, err := listGateways(ctx, v.client)
	if err != nil && (!givesWay || !apierrors.IsForbidden(err)) {
		return err
	}
	object := named(gateways, v.name)
	if unrelated := givesWay && !isOurs(object); installed && !unrelated {
		if err := v.readBalancer(ctx); err != nil {
			return err
		}
		v.readRecords(ctx)
	}
	v.object, v.installed = object, installed
	return nil
}

// readBalancer goes by the label, since the Service's name is the implementation's choice.
// Of several it takes the most exposed.
func (v *view) readBalancer(ctx context.Context) error {
	services, err := listServices(ctx, v.client, client.MatchingLabels{gatewayv1.GatewayNameLabelKey: v.name})
	if err != nil {
		return err
	}
	// Anyone may use the label.
	// A Service with no other tie to a Gateway counts only if it may be the implementation's balancer.
	isTied := func(service corev1.Service) bool { return router.IsOurs(&service) || gatewayOwning(&service) != nil }
	anyTied := slices.ContainsFunc(services, isTied)
	services = slices.DeleteFunc(services, func(service corev1.Service) bool {
		return !isTied(service) && (anyTied || v.memory.Made && service.Spec.Type != corev1.ServiceTypeLoadBalancer)
	})
	if len(services) == 0 {
		v.balancer = router.Balancer{Traits: v.traits}
		return nil
	}
	exposure := func(service corev1.Service) int {
		switch lb := (router.Balancer{Traits: v.traits, Service: &service}); {
		case lb.MayBePublic():
			return 2
		case lb.Exists():
			return 1
		}
		return 0
	}
	chosen := slices.MaxFunc(services, func(a, b corev1.Service) int { return exposure(a) - exposure(b) })
	return v.balancer.Read(ctx, v.client, chosen.Name)
}

func isOurs(g *gatewayv1.Gateway) bool { return g != nil && router.IsOurs(g) }

// live reports whether there is a Gateway of ours that is not being deleted.
func (v *view) live() bool { return isOurs(v.object) && v.object.DeletionTimestamp == nil }

// current is our Gateway, or the one that is being replaced. It is nil if there is neither.
func (v *view) current() *gatewayv1.Gateway {
	switch {
	case v.live():
		return v.object
	case v.object != nil && !isOurs(v.object):
		return nil
	}
	return v.memory.Blueprint.gateway()
}

// service is the live Gateway's, or nil. One that an earlier Gateway of the name has left does not count.
func (v *view) service() *corev1.Service {
	service := v.balancer.Service
	if service == nil || !v.live() {
		return nil
	}
	if owner := gatewayOwning(service); owner != nil && owner.UID != v.object.UID {
		return nil
	}
	return service
}

// leftover reports whether a Gateway of ours has gone, and its Service has not.
func (v *view) leftover() bool {
	service := v.balancer.Service
	return v.object == nil && service != nil && (router.IsOurs(service) || v.memory.Made && gatewayOwning(service) != nil)
}

func gatewayOwning(service *corev1.Service) *metav1.OwnerReference {
	for i, owner := range service.OwnerReferences {
		if owner.Kind == "Gateway" {
			return &service.OwnerReferences[i]
		}
	}
	return nil
}

// Met describes the Gateway as it is, or as it was while it is being replaced.
// It reports false if there is none of ours.
func (v *view) Met() (router.Goal, bool) {
	g := v.current()
	if g == nil {
		return router.Goal{}, false
	}
	annotations := annotationsOf(g)
	met := router.Goal{
		Intent: router.AsFound, Controller: v1alpha1.Gateway, Class: string(g.Spec.GatewayClassName),
		Domain: domainOf(g), Certificate: certificateOf(g), Ranges: rangesOf(g), OthersRanges: v.othersRanges(),
		Scope: v.traits.Scope(annotations), Type: v.traits.Type(annotations),
	}
	if createdAs(g) == v1alpha1.External {
		met.Scope = v1alpha1.External
	}
	return met, true
}

// Balancer is the Gateway's Service, and the record that the ingress operator keeps for it, if any.
func (v *view) Balancer() (balancer *router.Balancer, wildcard string) {
	v = v.completed()
	if !v.operatorKeepsDNS() || !router.InClusterDNS(v.facts, v.goal.Domain) {
		return &v.balancer, ""
	}
	return &v.balancer, "*." + v.goal.Domain
}

func (v *view) patch(id, says string, edit func(*gatewayv1.Gateway)) publish.Step {
	return router.Patch(v.client, says, v.object, edit).WithID(id)
}

// await waits for the implementation and the cloud controller, unless either has reported a failure.
func (v *view) await(id, what string) publish.Step {
	if v.object != nil {
		what += router.Finalizers("Gateway", v.object)
	}
	step := v.balancer.Await(what, v.refresh).WithID(id)
	if err := v.rejection(); err != nil {
		return step.Failing(err)
	}
	return step
}
