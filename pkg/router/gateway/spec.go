package gateway

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// The listeners that are ours. Any others, and the routes that each admits, are left as they are.
const (
	httpListener  gatewayv1.SectionName = "http"
	httpsListener gatewayv1.SectionName = "https"
)

const (
	// createdAsAnnotation is the scope that a Gateway was made with. An AWS balancer keeps it, whatever is asked later.
	createdAsAnnotation = v1alpha1.GroupName + "/created-as"
	// pendingRangesAnnotation has the allow-list while the Service is a ClusterIP.
	// Only a LoadBalancer may have the real one.
	pendingRangesAnnotation = v1alpha1.GroupName + "/source-ranges"
	rangesAnnotation        = corev1.AnnotationLoadBalancerSourceRangesKey
)

// build returns a sealed Gateway for the goal. It keeps what else is set on its predecessor, which may be nil.
func (v *view) build(predecessor *gatewayv1.Gateway, goal router.Goal, clusterIP bool) *gatewayv1.Gateway {
	g := &gatewayv1.Gateway{}
	if predecessor != nil {
		g = blueprintOf(predecessor).gateway()
	}
	g.Namespace, g.Name, g.Spec.GatewayClassName = router.Namespace, v.name, gatewayv1.ObjectName(goal.Class)
	metav1.SetMetaDataAnnotation(&g.ObjectMeta, router.OwnerAnnotation, router.OwnerValue)
	g.Annotations[createdAsAnnotation] = string(goal.Scope)
	if goal.Intent == router.Published {
		setListeners(g, goal)
	}
	v.annotate(g, goal)
	seal(g)
	setClusterIP(g, clusterIP)
	setRanges(g, goal.Ranges)
	return g
}

// changes reports whether an edit would change the Gateway.
func changes(g *gatewayv1.Gateway, edit func(*gatewayv1.Gateway)) bool {
	edited := g.DeepCopy()
	edit(edited)
	return !equality.Semantic.DeepEqual(g, edited)
}

func createdAs(g *gatewayv1.Gateway) v1alpha1.Listening {
	return v1alpha1.Listening(g.Annotations[createdAsAnnotation])
}

// annotationsOf returns a copy of those that the Gateway asks for on its Service.
func annotationsOf(g *gatewayv1.Gateway) map[string]string {
	annotations := map[string]string{}
	if g.Spec.Infrastructure != nil {
		for key, value := range g.Spec.Infrastructure.Annotations {
			annotations[string(key)] = string(value)
		}
	}
	return annotations
}

func setAnnotations(g *gatewayv1.Gateway, annotations map[string]string) {
	if g.Spec.Infrastructure == nil {
		g.Spec.Infrastructure = &gatewayv1.GatewayInfrastructure{}
	}
	g.Spec.Infrastructure.Annotations = map[gatewayv1.AnnotationKey]gatewayv1.AnnotationValue{}
	for key, value := range annotations {
		g.Spec.Infrastructure.Annotations[gatewayv1.AnnotationKey(key)] = gatewayv1.AnnotationValue(value)
	}
}

// annotate asks for the goal's scope and type. Our mark goes along, and shows on the Service that annotations arrive.
func (v *view) annotate(g *gatewayv1.Gateway, goal router.Goal) {
	annotations := router.Annotate(v.traits, annotationsOf(g), goal.Scope, goal.Type)
	annotations[router.OwnerAnnotation] = router.OwnerValue
	setAnnotations(g, annotations)
}

func rangesKey(g *gatewayv1.Gateway) string {
	if isClusterIP(g) {
		return pendingRangesAnnotation
	}
	return rangesAnnotation
}

func rangesOf(g *gatewayv1.Gateway) []string {
	annotations := annotationsOf(g)
	list := annotations[rangesAnnotation]
	if list == "" {
		list = annotations[pendingRangesAnnotation]
	}
	return normalize.CIDRs(strings.Split(list, ","))
}

func setRanges(g *gatewayv1.Gateway, ranges []string) {
	annotations := annotationsOf(g)
	delete(annotations, rangesAnnotation)
	delete(annotations, pendingRangesAnnotation)
	if len(ranges) > 0 {
		annotations[rangesKey(g)] = strings.Join(ranges, ",")
	}
	setAnnotations(g, annotations)
}

// listener is nil if the Gateway has none of that name.
func listener(g *gatewayv1.Gateway, name gatewayv1.SectionName) *gatewayv1.Listener {
	if i := slices.IndexFunc(g.Spec.Listeners, func(l gatewayv1.Listener) bool { return l.Name == name }); i >= 0 {
		return &g.Spec.Listeners[i]
	}
	return nil
}

func domainOf(g *gatewayv1.Gateway) string {
	for _, name := range []gatewayv1.SectionName{httpsListener, httpListener} {
		if l := listener(g, name); l != nil && l.Hostname != nil {
			return strings.TrimPrefix(string(*l.Hostname), "*.")
		}
	}
	return ""
}

func certificateOf(g *gatewayv1.Gateway) string {
	if l := listener(g, httpsListener); l != nil && l.TLS != nil && len(l.TLS.CertificateRefs) > 0 {
		return string(l.TLS.CertificateRefs[0].Name)
	}
	return ""
}

// setCertificate writes the CRD's defaults too, so that the Gateway reads back as it was sent.
func setCertificate(g *gatewayv1.Gateway, name string) {
	l := listener(g, httpsListener)
	if l == nil || name == "" {
		return
	}
	if l.TLS == nil {
		l.TLS = &gatewayv1.ListenerTLSConfig{}
	}
	l.TLS.Mode = new(gatewayv1.TLSModeTerminate)
	l.TLS.CertificateRefs = []gatewayv1.SecretObjectReference{{
		Group: new(gatewayv1.Group(corev1.GroupName)), Kind: new(gatewayv1.Kind("Secret")), Name: gatewayv1.ObjectName(name),
	}}
}

// setListeners gives the Gateway both of ours. The first admits routes from every namespace, as any router does,
// and one that is added later admits those that the first does.
func setListeners(g *gatewayv1.Gateway, goal router.Goal) {
	for _, wanted := range []gatewayv1.Listener{
		{Name: httpListener, Port: 80, Protocol: gatewayv1.HTTPProtocolType},
		{Name: httpsListener, Port: 443, Protocol: gatewayv1.HTTPSProtocolType},
	} {
		if listener(g, wanted.Name) == nil {
			namespaces := &gatewayv1.RouteNamespaces{From: new(gatewayv1.NamespacesFromAll)}
			if len(g.Spec.Listeners) > 0 {
				namespaces = routeNamespaces(g.Spec.Listeners[0].DeepCopy())
			}
			wanted.AllowedRoutes = &gatewayv1.AllowedRoutes{Namespaces: namespaces}
			g.Spec.Listeners = append(g.Spec.Listeners, wanted)
		}
		l := listener(g, wanted.Name)
		l.Hostname, l.Port, l.Protocol = new(gatewayv1.Hostname("*."+goal.Domain)), wanted.Port, wanted.Protocol
	}
	listener(g, httpListener).TLS = nil
	setCertificate(g, goal.Certificate)
}
