package gateway

import (
	"testing"

	. "github.com/onsi/gomega"
	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// admitted lists the namespaces whose routes a listener takes, by the Gateway API's rules.
func admitted(g Gomega, l gatewayv1.Listener) (names []string) {
	from, selector := gatewayv1.NamespacesFromSame, labels.Nothing()
	if l.AllowedRoutes != nil {
		var err error
		from = *l.AllowedRoutes.Namespaces.From
		selector, err = metav1.LabelSelectorAsSelector(l.AllowedRoutes.Namespaces.Selector)
		g.Expect(err).NotTo(HaveOccurred())
	}
	for _, name := range []string{router.Namespace, "shop", "bank"} {
		selected := selector.Matches(labels.Set{"kubernetes.io/metadata.name": name, "team": name})
		if from == "All" || from == "Same" && name == router.Namespace || from == "Selector" && selected {
			names = append(names, name)
		}
	}
	return names
}

func routesFrom(from gatewayv1.FromNamespaces, selector *metav1.LabelSelector) *gatewayv1.AllowedRoutes {
	return &gatewayv1.AllowedRoutes{Namespaces: &gatewayv1.RouteNamespaces{From: &from, Selector: selector}}
}

func TestASealAdmitsNothingAndLeavesNoTrace(t *testing.T) {
	shop := &metav1.LabelSelector{MatchLabels: map[string]string{"team": "shop"}}
	notShop := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: "team", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"shop"}},
	}}
	for name, tc := range map[string]struct {
		routes *gatewayv1.AllowedRoutes
		want   []string
	}{
		"the default is Same":     {nil, []string{router.Namespace}},
		"All":                     {routesFrom("All", nil), []string{router.Namespace, "shop", "bank"}},
		"Same ignores a selector": {routesFrom("Same", shop), []string{router.Namespace}},
		"All ignores an old seal": {
			routesFrom("All", &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{noNamespace}}),
			[]string{router.Namespace, "shop", "bank"},
		},
		"labels":                     {routesFrom("Selector", shop), []string{"shop"}},
		"expressions":                {routesFrom("Selector", notShop), []string{router.Namespace, "bank"}},
		"Selector without selecting": {routesFrom("Selector", nil), nil},
	} {
		t.Run(name, func(t *testing.T) {
			g, gateway := NewWithT(t), &gatewayv1.Gateway{}
			gateway.Spec.Listeners = []gatewayv1.Listener{{AllowedRoutes: tc.routes.DeepCopy()}}
			seal(gateway)
			g.Expect(admitted(g, gateway.Spec.Listeners[0])).To(BeEmpty())
			g.Expect(changes(gateway, seal)).To(BeFalse())
			unseal(gateway)
			g.Expect(admitted(g, gateway.Spec.Listeners[0])).To(Equal(tc.want))
			g.Expect(isSealed(gateway)).To(BeFalse())
		})
	}
}

func TestAnAddedListenerAdmitsNoMoreThanTheFirst(t *testing.T) {
	g, gateway := NewWithT(t), &gatewayv1.Gateway{}
	gateway.Spec.Listeners = []gatewayv1.Listener{{Name: "http", Port: 8080, TLS: &gatewayv1.ListenerTLSConfig{}}}
	setListeners(gateway, router.Goal{Domain: "apps.example.com", Certificate: "wildcard"})
	g.Expect(gateway.Spec.Listeners).To(HaveLen(2))
	plain, secure := gateway.Spec.Listeners[0], gateway.Spec.Listeners[1]
	g.Expect([]any{plain.Protocol, plain.Port}).To(HaveExactElements(BeEquivalentTo("HTTP"), BeEquivalentTo(80)))
	g.Expect([]any{secure.Protocol, secure.Port}).To(HaveExactElements(BeEquivalentTo("HTTPS"), BeEquivalentTo(443)))
	g.Expect(plain.TLS).To(BeNil(), "the API forbids TLS on an HTTP listener")
	g.Expect(secure.TLS.Mode).To(HaveValue(BeEquivalentTo("Terminate")))
	g.Expect(certificateOf(gateway)).To(Equal("wildcard"))
	for _, l := range gateway.Spec.Listeners {
		g.Expect(l.Hostname).To(HaveValue(BeEquivalentTo("*.apps.example.com")))
		g.Expect(admitted(g, l)).To(ConsistOf(router.Namespace))
	}
}

func TestASuccessorStartsShutAndGetsItsAllowListWithItsBalancer(t *testing.T) {
	const prefix, istioType = "service.beta.kubernetes.io/", "networking.istio.io/service-type"
	g, v := NewWithT(t), &view{observation: &observation{name: "apps", traits: cloud.TraitsOf(configv1.AWSPlatformType)}}
	goal := router.Goal{Intent: router.Published, Domain: "apps.example.com", Scope: v1alpha1.External}
	public := v.build(nil, goal, false)
	unseal(public)
	public.Spec.Infrastructure.Annotations["example.com/team"] = "shop"

	goal.Scope, goal.Ranges = v1alpha1.Internal, []string{"10.0.0.0/8", "192.0.2.0/24"}
	private := v.build(public, goal, true)
	for _, l := range private.Spec.Listeners {
		g.Expect(admitted(g, l)).To(BeEmpty())
	}
	g.Expect(isSealed(public)).To(BeFalse(), "the predecessor is not edited")
	g.Expect(private.Annotations).To(HaveKeyWithValue(istioType, "ClusterIP"))
	g.Expect(annotationsOf(private)).To(And(
		HaveKeyWithValue(prefix+"aws-load-balancer-internal", "true"),
		HaveKeyWithValue(prefix+"aws-load-balancer-scheme", "internal"),
		HaveKeyWithValue("example.com/team", "shop"),
	))
	// Kubernetes refuses an allow-list on a ClusterIP.
	g.Expect(annotationsOf(private)).NotTo(HaveKey(prefix + "load-balancer-source-ranges"))

	setClusterIP(private, false)
	g.Expect(private.Annotations).NotTo(HaveKey(istioType))
	g.Expect(annotationsOf(private)).To(HaveKeyWithValue(prefix+"load-balancer-source-ranges", "10.0.0.0/8,192.0.2.0/24"))
}
