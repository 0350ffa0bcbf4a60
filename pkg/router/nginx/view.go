// Package nginx publishes a router through whichever of NGINX's two operators the
// cluster has, and keeps its wildcard DNS record, which neither of them does.
package nginx

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// domainAnnotation holds the router's domain, for which neither operator has a field.
const domainAnnotation = v1alpha1.GroupName + "/domain"

// View is an observation, bound to a goal.
type View struct {
	*observation
	goal router.Goal
}

// observation is one NGINX router: the operator's object, its load balancer and its records.
// The steps keep it up to date.
type observation struct {
	client client.Client
	facts  cluster.Facts
	name   string
	memory *Memory
	urgent bool
	// restorable are the fields that an undo would set back, because the stored spec gives them.
	restorable router.Fields

	// operator is nil if none is installed, and object if it has none of this name.
	operator *operator
	object   *unstructured.Unstructured
	balancer router.Balancer
	pods     router.Pods
	account  account
	// conflicting is someone else's Service that the legacy operator would take for its own.
	conflicting *corev1.Service
	// nodePort is true while the legacy operator's own Service is there.
	nodePort    bool
	certificate router.Certificate
	dns         router.Wildcard
}

// Observe reads the router that the request names.
func (Backend) Observe(ctx context.Context, r router.Request) (router.View, error) {
	memory := r.Memory.(*Memory)
	v := &View{goal: r.Goal, observation: &observation{
		client: r.Client, facts: r.Facts, name: r.Name, memory: memory, urgent: r.Urgent,
		restorable:  router.Named(r.Was),
		balancer:    router.Balancer{Traits: cloud.TraitsOf(r.Facts.Platform)},
		certificate: router.ReadCertificate(ctx, r.Client, r.Goal),
		dns:         router.Wildcard{Connect: r.Connect, Facts: r.Facts, Domains: &memory.Domains, Addresses: &memory.Addresses},
	}}
	if err := v.discover(ctx); err != nil || v.operator == nil {
		return v, err
	}
	return v, v.readOperands(ctx)
}

// readOperands reads what the operator has made of the object.
func (v *View) readOperands(ctx context.Context) error {
	if v.goal.Intent == router.Published {
		v.pods.Read(ctx, v.client, v.operator.deploymentName(v.name))
	}
	v.readAccount(ctx)
	if err := v.readLegacyService(ctx); err != nil {
		return err
	}
	return v.balancer.Read(ctx, v.client, v.serviceName())
}

// completed binds the observation to a goal whose kept fields are those of the router.
func (v *View) completed() *View {
	found, exists := v.Met()
	if !exists {
		return v
	}
	found.Type = cmp.Or(found.Type, v.memory.Type)
	return &View{observation: v.observation, goal: v.goal.Keeping(found)}
}

// discover picks the operator that has the router already, or else the first that is installed.
func (v *View) discover(ctx context.Context) error {
	for _, candidate := range operators {
		object, installed, err := v.find(ctx, candidate)
		if err != nil {
			return err
		}
		if object != nil || (installed && v.operator == nil) {
			v.operator, v.object = candidate, object
		}
		if object != nil {
			break
		}
	}
	return nil
}

func (v *View) find(ctx context.Context, o *operator) (object *unstructured.Unstructured, installed bool, err error) {
	objects, installed, err := o.list(ctx, v.client)
	for i := range objects {
		if objects[i].GetName() == v.name {
			object = &objects[i]
		}
	}
	return object, installed, err
}

// readLegacyService looks at the Service that the legacy operator makes, or takes for its own, while no
// router of ours needs it.
func (v *View) readLegacyService(ctx context.Context) error {
	creating := v.goal.Intent == router.Published && v.object == nil
	if v.operator != &legacy || (!creating && v.goal.Intent != router.Removed) {
		return nil
	}
	service, err := cluster.Find[corev1.Service](ctx, v.client, router.Namespace, v.name)
	if err != nil {
		return err
	}
	v.conflicting, v.nodePort = service, false
	if service != nil && slices.ContainsFunc(service.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return owner.Kind == legacy.kind.Kind && owner.Name == v.name
	}) {
		v.conflicting, v.nodePort = nil, true
	}
	return nil
}

func (v *View) refresh(ctx context.Context) error {
	object, _, err := v.find(ctx, v.operator)
	if err != nil {
		return err
	}
	v.object = object
	return v.readOperands(ctx)
}

// Met describes the router as it is, and reports false if there is none of ours.
func (v *View) Met() (router.Goal, bool) {
	if !v.live() || !router.IsOurs(v.object) {
		return router.Goal{}, false
	}
	met := router.Goal{
		Intent: router.AsFound, Controller: v1alpha1.NGINX, Domain: v.domain(), Scope: v1alpha1.Internal,
		Certificate: v.operator.certificate(v.object), OthersRanges: normalize.CIDRs(strings.Split(v.othersRanges(), ",")),
	}
	if asked, on := v.source().asked(); on {
		traits := v.balancer.Traits
		met.Scope, met.Type = traits.Scope(asked.annotations), traits.Type(asked.annotations)
		met.Ranges = normalize.CIDRs(asked.ranges)
	}
	return met, true
}

// othersRanges is the annotation's text, from the balancer that is asked for or the one that is being replaced.
func (v *View) othersRanges() string {
	if asked, on := v.source().asked(); on {
		return asked.annotations[rangesAnnotation]
	}
	return v.memory.OthersRanges
}

// Balancer is the router's Service. It names no record, since the View reads its own.
func (v *View) Balancer() (balancer *router.Balancer, wildcard string) { return &v.balancer, "" }

func (v *View) source() source      { return v.operator.source(v) }
func (v *View) serviceName() string { return v.operator.serviceName(v.name) }
func (v *View) live() bool          { return v.object != nil && v.object.GetDeletionTimestamp() == nil }

// domain is the one whose record was last brought up to date, or "" if there is no router of ours.
func (v *View) domain() string {
	if v.object == nil || !router.IsOurs(v.object) {
		return ""
	}
	return v.object.GetAnnotations()[domainAnnotation]
}

func (v *View) patch(id, says string, edit func(*unstructured.Unstructured)) publish.Step {
	return router.Patch(v.client, says, v.object, edit).WithID(id)
}

// await waits for the operator and the cloud controller, unless either has reported a failure.
func (v *View) await(id, what string) publish.Step {
	if err := v.failure(); err != nil {
		return router.Await(what, v.refresh).WithID(id).Failing(err)
	}
	return v.balancer.Await(what, v.refresh).WithID(id)
}

// failure is why the chart could not be installed or upgraded, or nil.
func (v *View) failure() error {
	if v.object == nil {
		return nil
	}
	conditions, _, _ := unstructured.NestedSlice(v.object.Object, "status", "conditions")
	for _, entry := range conditions {
		fields, _ := entry.(map[string]any)
		condition := &unstructured.Unstructured{Object: fields}
		if text(condition, "type") == "ReleaseFailed" && text(condition, "status") == "True" {
			return fmt.Errorf("NGINX's operator reports %s: %s", text(condition, "reason"), text(condition, "message"))
		}
	}
	return nil
}
