package openshift

import (
	"cmp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	configv1 "github.com/openshift/api/config/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

const private, public = v1alpha1.Internal, v1alpha1.External

// settled is a router of ours on AWS whose spec, status and Service agree. Its goal is the same.
func settled(scope v1alpha1.Listening, release string) *View {
	facts := cluster.Facts{OpenShift: true, Platform: configv1.AWSPlatformType, Version: version.MustParseGeneric(release)}
	v := &View{observation: &observation{facts: facts, name: "shop", memory: &Memory{}, controller: &controller{}}}
	v.goal = router.Goal{Intent: router.Published, Domain: "shop.example.com", Scope: scope, Type: v1alpha1.NLB}
	v.balancer = router.Balancer{Traits: cloud.TraitsOf(facts.Platform), Service: &corev1.Service{}}
	ic, service := v.controller, v.balancer.Service
	v.setShape(ic, v.goal)
	ic.UID, ic.Status.Domain = "first", v.goal.Domain
	ic.Status.EndpointPublishingStrategy = ic.Spec.EndpointPublishingStrategy.DeepCopy()
	service.Annotations = v.balancer.Traits.Annotate(nil, scope, v1alpha1.NLB)
	service.Spec.Type = corev1.ServiceTypeLoadBalancer
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: "lb.example.com"}}
	return v
}

func rescoped(scope v1alpha1.Listening) router.Goal {
	return router.Goal{Intent: router.Rescoped, Scope: scope}
}

// closeByScope leaves a public router as a finished Rescoped close does.
func closeByScope(v *View) {
	closed := v.closure()
	v.memory.Closed = &closed
	v.close(v.controller, closed.Ranges)
	v.controller.Status.EndpointPublishingStrategy = v.controller.Spec.EndpointPublishingStrategy.DeepCopy()
	v.balancer.Service.Annotations = v.balancer.Traits.Annotate(nil, private, v1alpha1.NLB)
	v.goal = rescoped(public)
}

func ids(plan publish.Plan) string {
	var all []string
	for _, step := range plan.Steps {
		all = append(all, step.ID)
	}
	return strings.Join(all, " ")
}

func TestPlans(t *testing.T) {
	for name, test := range map[string]struct {
		from    v1alpha1.Listening
		release string
		arrange func(*View)
		// said is part of a step's description, a warning or the refusal.
		steps, said string
		remembers   bool
	}{
		"close": {
			from: public, arrange: func(v *View) { v.goal.Scope = private }, steps: "set-shape/NLB await-closed",
		},
		"close with a narrower list": {
			from: public, arrange: func(v *View) { v.goal.Scope, v.goal.Ranges = private, []string{"10.0.0.0/8"} },
			steps: "set-settings/allow-list set-shape/NLB await-closed",
		},
		"close and drop a selector": {
			from: public, steps: "set-shape/NLB await-closed set-settings/route selector",
			arrange: func(v *View) {
				v.goal.Scope = private
				v.controller.Spec.RouteSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"a": "b"}}
			},
		},
		"an urgent close comes first": {
			from: public, arrange: func(v *View) { v.goal.Scope, v.goal.Certificate, v.urgent = private, "tls", true },
			steps: "set-shape/NLB await-closed set-settings/certificate",
		},
		"close before 4.10": {
			from: public, release: "4.9", arrange: func(v *View) { v.goal.Scope = private }, remembers: true,
			steps: "reserve-service delete-service delete-router await-old-router create-router",
		},
		"change of type": {
			from: public, arrange: func(v *View) { v.goal.Type = v1alpha1.Classic }, remembers: true,
			steps: "reserve-service delete-service await-old-balancer set-shape/Classic",
		},
		"someone else's": {
			from: public, arrange: func(v *View) { v.controller.Annotations = nil }, said: "belongs to someone else",
		},
		"removal": {
			from: public, arrange: func(v *View) { v.goal = router.Goal{Intent: router.Removed} },
			steps: "delete-router await-removal",
		},
		"rescope someone else's": {
			from: public, arrange: func(v *View) { v.goal, v.controller.Annotations = rescoped(private), nil },
			steps: "close-spec reserve-service delete-service await-closed", remembers: true,
		},
		"rescope before 4.10": {
			from: public, release: "4.9", arrange: func(v *View) { v.goal = rescoped(private) },
			steps: "close-spec set-admitted-scope delete-service await-closed", remembers: true,
		},
		"rescope a private one": {from: private, arrange: func(v *View) { v.goal = rescoped(private) }},
		"rescope one that is about to open": {
			from: private, arrange: func(v *View) { v.goal = rescoped(private); v.setScope(v.controller, public) },
			steps: "close-spec", remembers: true,
		},
		"rescope on another cloud": {
			from: public, said: "cannot be internal",
			arrange: func(v *View) { v.goal, v.balancer.Traits = rescoped(private), cloud.ServiceTraits{} },
		},
		"reopen": {
			from: public, arrange: closeByScope, said: "gets a new host name", remembers: true,
			steps: "restore-spec await-operator delete-service await-balancer",
		},
		"reopen a recreated one": {
			from: public, arrange: func(v *View) { closeByScope(v); v.controller.UID = "second" }, said: "was recreated", remembers: true,
		},
		"reopen one with new subnets": {
			from: public, said: "its spec was changed", remembers: true,
			arrange: func(v *View) {
				closeByScope(v)
				pins{NetworkSubnets: &operatorv1.AWSSubnets{IDs: []operatorv1.AWSSubnetID{"a"}}}.writeTo(v.editableAWS(v.controller))
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, v := NewWithT(t), settled(test.from, cmp.Or(test.release, "4.18"))
			test.arrange(v)
			memory, ic := router.Digest(v.memory), v.controller.DeepCopy()
			plan, err := v.Plan()
			g.Expect(ids(plan)).To(Equal(test.steps))
			said := plan.Warnings
			for _, step := range plan.Steps {
				said = append(said, step.Says)
			}
			if err != nil {
				g.Expect(test.said).NotTo(BeEmpty(), err.Error())
				said = append(said, err.Error())
			}
			g.Expect(strings.Join(said, "\n")).To(ContainSubstring(test.said))
			g.Expect(router.Digest(v.memory)).To(Equal(memory), "planning wrote to the memory")
			g.Expect(v.controller).To(Equal(ic))
			plan.ApplyNotes()
			g.Expect(*v.memory != Memory{}).To(Equal(test.remembers))
		})
	}
}

func TestAPodsSelectorIsComparedByMeaning(t *testing.T) {
	wanted := &metav1.LabelSelector{MatchLabels: map[string]string{"a": "1", "b": "2"}}
	for text, same := range map[string]bool{"a=1,b=2": true, "b=2,a=1": true, "a=1": false, "": false, "a=(": false} {
		pod := &corev1.PodSpec{Containers: []corev1.Container{{Env: []corev1.EnvVar{{Name: selectorVariable, Value: text}}}}}
		NewWithT(t).Expect(hasSelector(pod, wanted)).To(Equal(same), text)
	}
}
