package operators_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
)

func nginx(flavour, name string, spec map[string]any) *unstructured.Unstructured {
	crd := operators.NGINXCRDs(flavour)[0].Spec
	object := raw(schema.GroupVersionKind{Group: crd.Group, Version: crd.Versions[0].Name, Kind: crd.Names.Kind}, "openshift-ingress", name)
	object.Object["spec"] = spec
	return object
}

func TestLegacyNGINXOwnsOnlyTheServicesThatItMade(t *testing.T) {
	onAWS(t, operators.Options{NGINX: operators.NGINXLegacy}, func(h harness) {
		prepared := service("private")
		prepared.Annotations = map[string]string{"service.beta.kubernetes.io/aws-load-balancer-internal": "true"}
		prepared.Labels = map[string]string{"ours": "true"}
		h.create(prepared)
		for _, name := range []string{"private", "public"} {
			h.create(nginx(operators.NGINXLegacy, name, map[string]any{"serviceType": "LoadBalancer"}))
		}
		h.Expect(read(h, prepared).Annotations).To(HaveLen(1))
		h.Expect(prepared.Labels).To(BeEmpty())
		h.Expect([]int{h.exposed("private"), h.exposed("public")}).To(Equal([]int{0, 1}))

		for _, name := range []string{"private", "public"} {
			h.delete(nginx(operators.NGINXLegacy, name, nil))
		}
		h.Expect([]bool{h.exists(prepared), h.exists(service("public"))}).To(Equal([]bool{true, false}))
	})
}

func TestHelmNGINXFollowsItsValues(t *testing.T) {
	onAWS(t, operators.Options{NGINX: operators.NGINXHelm}, func(h harness) {
		const name = "edge-nginx-ingress-controller"
		edge := nginx(operators.NGINXHelm, "edge", map[string]any{})
		h.create(edge)
		h.patch(service(name), `{"metadata":{"annotations":{"theirs":"1"}}}`)
		h.patch(edge, `{"spec":{"controller":{"service":{"annotations":{"ours":"1"},"loadBalancerSourceRanges":["198.51.100.0/24"]}}}}`)
		h.Expect(read(h, service(name)).Annotations).To(HaveLen(2))
		h.Expect(h.exposed(name)).To(BeZero())

		h.patch(edge, `{"spec":{"controller":null}}`)
		h.Expect(read(h, service(name)).Annotations).To(Equal(map[string]string{"theirs": "1"}))
		h.Expect(h.exposed(name)).To(Equal(1))
	})
}
