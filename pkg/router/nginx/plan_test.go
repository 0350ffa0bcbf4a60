package nginx

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// public is a public router with an allow-list, outside the cluster's zones. Its goal is the same.
func public(o *operator, platform configv1.PlatformType) *View {
	v := &View{observation: &observation{facts: cluster.Facts{Platform: platform}, name: "shop", memory: &Memory{}, operator: o}}
	v.dns.Domains, v.dns.Addresses, v.balancer.Traits = &v.memory.Domains, &v.memory.Addresses, cloud.TraitsOf(platform)
	v.goal = router.Goal{
		Intent: router.Published, Domain: "shop.example.com", Scope: v1alpha1.External,
		Type: v.balancer.Traits.Type(nil), Ranges: []string{"192.0.2.0/24"},
	}
	v.object = &unstructured.Unstructured{Object: map[string]any{"spec": o.spec(v.name, false)}}
	v.object.SetAnnotations(map[string]string{router.OwnerAnnotation: router.OwnerValue, domainAnnotation: v.goal.Domain})
	wanted := v.wanted(settings{})
	if o == &helm {
		setValues(v.object, wanted)
	}
	v.balancer.Service = &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Annotations: wanted.annotations},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, LoadBalancerSourceRanges: wanted.ranges},
	}
	v.balancer.Service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "203.0.113.1"}}
	return v
}

func TestPlans(t *testing.T) {
	const aws, gcp = configv1.AWSPlatformType, configv1.GCPPlatformType
	closing := func(v *View) { v.goal.Scope = v1alpha1.Internal }
	rescoping := func(v *View) { v.goal = router.Goal{Intent: router.Rescoped, Scope: v1alpha1.Internal} }
	for name, test := range map[string]struct {
		platform       configv1.PlatformType
		arrange        func(*View)
		steps, refusal string
		remembers      bool
	}{
		"close on AWS": {
			platform: aws, arrange: closing, remembers: true,
			steps: "withdraw-balancer await-old-balancer open-balancer await-balancer",
		},
		"close on GCP": {platform: gcp, arrange: closing, steps: "set-scope await-closed await-balancer"},
		"close and clear the list": {
			platform: gcp, arrange: func(v *View) { closing(v); v.goal.Ranges = nil },
			steps: "set-scope await-closed set-ranges await-balancer",
		},
		"an urgent close comes first": {
			platform: gcp, arrange: func(v *View) { closing(v); v.goal.Certificate, v.urgent = "tls", true },
			steps: "set-scope await-closed set-certificate await-balancer",
		},
		"new domain": {
			platform: aws, arrange: func(v *View) { v.goal.Domain = "shop.example.org" }, steps: "set-domain",
		},
		"removal": {
			platform: aws, arrange: func(v *View) { v.goal = router.Goal{Intent: router.Removed} },
			steps: "delete-router await-removal",
		},
		"someone else's": {
			platform: aws, arrange: func(v *View) { v.object.SetAnnotations(nil) }, refusal: "belongs to someone else",
		},
		"rescope on AWS": {
			platform: aws, arrange: rescoping, remembers: true,
			steps: "withdraw-balancer await-old-balancer open-balancer await-closed await-balancer",
		},
		"rescope on GCP": {
			platform: gcp, arrange: rescoping, steps: "set-scope await-closed await-balancer", remembers: true,
		},
		"rescope on another cloud": {platform: configv1.NonePlatformType, arrange: rescoping, refusal: "cannot be internal"},
	} {
		for _, o := range operators {
			t.Run(name+"/"+o.kind.Kind, func(t *testing.T) {
				g, v := NewWithT(t), public(o, test.platform)
				test.arrange(v)
				plan, err := v.Plan()
				if test.refusal != "" {
					g.Expect(err).To(MatchError(ContainSubstring(test.refusal)))
					return
				}
				g.Expect(err).NotTo(HaveOccurred())
				var ids []string
				for _, step := range plan.Steps {
					ids = append(ids, step.ID)
				}
				g.Expect(strings.Join(ids, " ")).To(Equal(test.steps))
				g.Expect(*v.memory).To(BeZero(), "planning wrote to the memory")
				plan.ApplyNotes()
				g.Expect(v.memory.Type != "" || v.memory.Closed != nil).To(Equal(test.remembers))
			})
		}
	}
}

func TestOnlyAnUnchangedRouterReopens(t *testing.T) {
	for name, test := range map[string]struct {
		edit func(*unstructured.Unstructured)
		why  string
	}{
		"untouched": {func(*unstructured.Unstructured) {}, ""},
		"recreated": {func(o *unstructured.Unstructured) { o.SetUID("second") }, "it was recreated after it was closed"},
		"scaled": {
			func(o *unstructured.Unstructured) { set(o, int64(3), "spec", "controller", "replicaCount") },
			"its spec was changed after it was closed",
		},
		"list cleared": {
			func(o *unstructured.Unstructured) { set(o, []any{}, serviceValue("loadBalancerSourceRanges")...) },
			"its spec was changed after it was closed",
		},
	} {
		g, v := NewWithT(t), public(&helm, configv1.AWSPlatformType)
		v.goal = router.Goal{Intent: router.Rescoped, Scope: v1alpha1.Internal}
		plan, err := v.Plan()
		g.Expect(err).NotTo(HaveOccurred())
		plan.ApplyNotes()
		asked, _ := v.source().asked()
		setValues(v.object, v.inScope(asked, v1alpha1.Internal))
		test.edit(v.object)
		g.Expect(v.whyNotReopen()).To(Equal(test.why), name)
	}
}
