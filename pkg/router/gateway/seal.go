package gateway

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// A new Gateway is kept shut in two ways. It is sealed: its listeners admit no route, which every implementation
// must honour. Under Istio its Service also starts as a ClusterIP, so that no balancer exists yet.

// serviceTypeAnnotation is read by Istio from the Gateway's own metadata, whatever becomes of spec.infrastructure.
const serviceTypeAnnotation = "networking.istio.io/service-type"

func isClusterIP(g *gatewayv1.Gateway) bool {
	kind, has := g.Annotations[serviceTypeAnnotation]
	return has && kind != string(corev1.ServiceTypeLoadBalancer)
}

// setClusterIP moves the allow-list in the same edit, so that the Service is never a LoadBalancer without it.
func setClusterIP(g *gatewayv1.Gateway, clusterIP bool) {
	ranges := rangesOf(g)
	delete(g.Annotations, serviceTypeAnnotation)
	if clusterIP {
		metav1.SetMetaDataAnnotation(&g.ObjectMeta, serviceTypeAnnotation, string(corev1.ServiceTypeClusterIP))
	}
	setRanges(g, ranges)
}

// noNamespace matches none, since the API server keeps that label on all.
var noNamespace = metav1.LabelSelectorRequirement{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpDoesNotExist}

// ownNamespace is "from: Same" as a selector.
var ownNamespace = map[string]string{corev1.LabelMetadataName: router.Namespace}

func isSeal(r metav1.LabelSelectorRequirement) bool {
	return r.Key == noNamespace.Key && r.Operator == noNamespace.Operator
}

// routeNamespaces fills in the API's defaults.
func routeNamespaces(l *gatewayv1.Listener) *gatewayv1.RouteNamespaces {
	if l.AllowedRoutes == nil {
		l.AllowedRoutes = &gatewayv1.AllowedRoutes{}
	}
	if l.AllowedRoutes.Namespaces == nil {
		l.AllowedRoutes.Namespaces = &gatewayv1.RouteNamespaces{}
	}
	if l.AllowedRoutes.Namespaces.From == nil {
		l.AllowedRoutes.Namespaces.From = new(gatewayv1.NamespacesFromSame)
	}
	return l.AllowedRoutes.Namespaces
}

func hasSeal(l gatewayv1.Listener) bool {
	if l.AllowedRoutes == nil || l.AllowedRoutes.Namespaces == nil {
		return false
	}
	from, selector := l.AllowedRoutes.Namespaces.From, l.AllowedRoutes.Namespaces.Selector
	selects := from != nil && *from == gatewayv1.NamespacesFromSelector
	return selects && selector != nil && slices.ContainsFunc(selector.MatchExpressions, isSeal)
}

func isSealed(g *gatewayv1.Gateway) bool { return slices.ContainsFunc(g.Spec.Listeners, hasSeal) }

// seal adds a requirement to whatever each listener admits, so that unseal needs no memory.
func seal(g *gatewayv1.Gateway) {
	for i := range g.Spec.Listeners {
		if hasSeal(g.Spec.Listeners[i]) {
			continue
		}
		namespaces := routeNamespaces(&g.Spec.Listeners[i])
		switch *namespaces.From {
		case gatewayv1.NamespacesFromAll:
			namespaces.Selector = &metav1.LabelSelector{}
		case gatewayv1.NamespacesFromSame:
			namespaces.Selector = &metav1.LabelSelector{MatchLabels: maps.Clone(ownNamespace)}
		}
		if selector := namespaces.Selector; selector != nil { // Without one it admits nothing as it is.
			namespaces.From = new(gatewayv1.NamespacesFromSelector)
			selector.MatchExpressions = append(selector.MatchExpressions, noNamespace)
		}
	}
}

func unseal(g *gatewayv1.Gateway) {
	for _, l := range g.Spec.Listeners {
		if !hasSeal(l) {
			continue
		}
		namespaces := l.AllowedRoutes.Namespaces
		selector := namespaces.Selector
		switch selector.MatchExpressions = slices.DeleteFunc(selector.MatchExpressions, isSeal); {
		case len(selector.MatchExpressions) > 0:
		case len(selector.MatchLabels) == 0:
			*namespaces = gatewayv1.RouteNamespaces{From: new(gatewayv1.NamespacesFromAll)}
		case maps.Equal(selector.MatchLabels, ownNamespace):
			*namespaces = gatewayv1.RouteNamespaces{From: new(gatewayv1.NamespacesFromSame)}
		}
	}
}

// passesSettings reports whether the Service has our mark, and the scope and type that the Gateway asks for.
func (v *view) passesSettings() bool {
	service := v.service()
	if service == nil || !router.IsOurs(service) {
		return false
	}
	asked := annotationsOf(v.object)
	scope, kind := v.balancer.Asked()
	return scope == v.traits.Scope(asked) && kind == v.traits.Type(asked)
}

// leaks reports whether the implementation has given the Gateway a balancer that may let in more than it was asked to.
func (v *view) leaks() bool {
	if !v.live() {
		return false
	}
	internal, listed := v.traits.Scope(annotationsOf(v.object)) == v1alpha1.Internal, len(rangesOf(v.object)) > 0
	if v.balancer.Service == nil {
		// Its balancer is somewhere else, where nothing can be checked.
		return (internal || listed) && isSealed(v.object) && !isClusterIP(v.object) && len(v.object.Status.Addresses) > 0 &&
			v.memory.Passes != string(v.object.Spec.GatewayClassName)
	}
	if v.service() == nil || !v.balancer.Exists() {
		return false
	}
	return internal && v.balancer.MayBePublic() || listed && len(v.balancer.Ranges()) == 0 && !router.IsOurs(v.service())
}

// judgeClass notes what the Service shows of the Gateway's class, and returns the classes that are then known to pass
// our settings on, and to drop them. An edit by hand to an open Gateway, or to its Service, says nothing of its class.
func (v *view) judgeClass(plan *publish.Plan) (passes, drops string) {
	passes, drops = v.memory.Passes, v.memory.Drops
	if !v.live() {
		return passes, drops
	}
	class, service := string(v.object.Spec.GatewayClassName), v.service()
	sealed, asksForMark := isSealed(v.object), annotationsOf(v.object)[router.OwnerAnnotation] == router.OwnerValue
	unmarked := asksForMark && service != nil && v.balancer.Exists() && !router.IsOurs(service)
	switch {
	case sealed && v.leaks(), unmarked && (sealed || !v.classes.isIstio(class)):
		passes, drops = "", class
	case v.passesSettings():
		passes, drops = class, ""
	}
	plan.Remember(func() { v.memory.Passes, v.memory.Drops = passes, drops })
	return passes, drops
}

func (v *view) errDropped(class string) error {
	return publish.Refusef("the GatewayClass %s does not pass spec.infrastructure.annotations on to a Service in %s, "+
		"so the scope, type and allow-list of the Gateway %s would not apply: choose another class, "+
		"or fix it and add the ingress anew", class, router.Namespace, v.name)
}

// planOpen lets a Gateway have a balancer once its Service shows our settings, and routes once that balancer is there.
// G is the Gateway as the steps before will leave it.
func (v *view) planOpen(plan *publish.Plan, g *gatewayv1.Gateway) {
	if g != v.object || !v.passesSettings() {
		plan.Add(v.awaitSettings(g))
	}
	if isClusterIP(g) {
		says := fmt.Sprintf("give the Gateway %s its %s load balancer", v.name, v.goal.Scope)
		plan.Add(v.later(g, "release-service", says, func(g *gatewayv1.Gateway) { setClusterIP(g, false) }))
	}
	if len(plan.Steps) > 0 || !v.serving() {
		plan.Add(v.awaitBalancer())
	}
	if isSealed(g) {
		plan.Add(v.later(g, "admit-routes", "let routes attach to the Gateway "+v.name, unseal))
	}
}

// later is an edit after the commit. One of a Gateway that is yet to be made is only announced.
func (v *view) later(g *gatewayv1.Gateway, id, says string, edit func(*gatewayv1.Gateway)) publish.Step {
	step := router.Patch(v.client, says, g, edit).WithID(id).AfterCommit()
	if g != v.object {
		return step.CheckedBy(nil)
	}
	return step
}

// awaitSettings decides the write that has just made the Gateway, if the implementation answers in time.
func (v *view) awaitSettings(g *gatewayv1.Gateway) publish.Step {
	const id = "await-settings"
	what := fmt.Sprintf("the class %s to give the Gateway %s a Service with its settings", g.Spec.GatewayClassName, v.name)
	dropped := v.errDropped(string(g.Spec.GatewayClassName))
	switch answered := g == v.object && v.service() != nil; {
	case answered && v.created:
		return publish.Pending(what).WithID(id, "refused").Failing(dropped).OrRefuse(dropped)
	case answered && (isSealed(g) || !router.IsOurs(v.service())):
		return v.await(id, what).Failing(dropped)
	case v.created || g != v.object:
		return v.await(id, what).BeforeCommit()
	}
	return v.await(id, what)
}
