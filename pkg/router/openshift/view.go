// Package openshift publishes a router through OpenShift's ingress operator.
//
// The operator works from an IngressController and makes a Deployment, a Service
// and a DNSRecord. The first holds what is wanted; only the other three show what is live.
package openshift

import (
	"context"
	"fmt"

	operatorv1 "github.com/openshift/api/operator/v1"
	ingressv1 "github.com/openshift/api/operatoringress/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// OperatorNamespace holds the IngressControllers and their DNSRecords.
const OperatorNamespace = "openshift-ingress-operator"

// The minor releases of OpenShift 4 in which the ingress operator learnt something.
const (
	scopeChangesSince = 10
	idleTimeoutSince  = 11
	typeChangesSince  = 12
	// RangesSince is the first in which an IngressController has an allow-list.
	RangesSince = 12
)

// View is an observation, bound to a goal.
type View struct {
	*observation
	goal router.Goal
}

// observation is one IngressController and what the operator has made of it. The steps keep it up to date.
type observation struct {
	client client.Client
	facts  cluster.Facts
	name   string
	memory *Memory
	urgent bool
	// restorable are the fields that an undo would set back, because the stored spec gives them.
	restorable router.Fields
	// lostRanges is router.Request.OthersRanges.
	lostRanges *[]string
	// unlistable is such a list in the goal, on a release whose routers can have none.
	unlistable []string

	// controller is nil if there is none.
	controller  *operatorv1.IngressController
	balancer    router.Balancer
	pods        router.Pods
	certificate router.Certificate
	infra       infraNodes
	// record is nil if there is none, or if recordErr kept it from being read.
	record    *ingressv1.DNSRecord
	recordErr error
	// conflicting names another IngressController that serves the goal's domain.
	conflicting string
}

// Observe reads the router that the request names.
func (Backend) Observe(ctx context.Context, r router.Request) (router.View, error) {
	v := &View{goal: r.Goal, observation: &observation{
		client: r.Client, facts: r.Facts, name: r.Name, memory: r.Memory.(*Memory), urgent: r.Urgent,
		restorable:  router.Named(r.Was),
		lostRanges:  r.OthersRanges,
		balancer:    router.Balancer{Traits: cloud.TraitsOf(r.Facts.Platform)},
		certificate: router.ReadCertificate(ctx, r.Client, r.Goal),
	}}
	if !router.Since(r.Facts, RangesSince) {
		v.goal.Ranges, v.unlistable = nil, r.Goal.Ranges
	}
	if err := v.refresh(ctx); err != nil {
		return nil, err
	}
	if err := v.findInfraNodes(ctx); err != nil {
		return nil, err
	}
	return v, v.completed().findConflict(ctx)
}

// completed binds the observation to a goal whose kept fields are those of the router, or of the
// one that it is replacing.
func (v *View) completed() *View {
	goal := v.goal
	switch {
	case v.controller != nil && !v.recreated():
		goal = goal.Keeping(v.describe(v.controller))
	case v.memory.Underway != nil:
		goal = goal.Keeping(*v.memory.Underway)
	}
	return &View{observation: v.observation, goal: goal}
}

// findConflict looks for a router that has a domain which is new to ours. The operator would admit only one of them.
func (v *View) findConflict(ctx context.Context) error {
	if v.goal.Intent != router.Published || v.urgent || v.replacing() ||
		(v.controller != nil && v.domainOf(v.controller) == v.goal.Domain) {
		return nil
	}
	all, err := listControllers(ctx, v.client)
	for _, other := range all {
		// The default router can never give way, so it is not refused its own domain.
		if other.Name != v.name && v.domainOf(&other) == v.goal.Domain && (v.controller != nil || !v.isDefault()) {
			v.conflicting = other.Name
		}
	}
	return err
}

func (v *View) refresh(ctx context.Context) error {
	controller, err := cluster.Find[operatorv1.IngressController](ctx, v.client, OperatorNamespace, v.name)
	if err != nil {
		return fmt.Errorf("read the IngressController %s: %w", v.name, err)
	}
	v.controller = controller
	if v.goal.Intent == router.Published || v.memory.Underway != nil {
		v.pods.Read(ctx, v.client, v.serviceName()) // The two have one name.
	}
	if v.goal.Intent == router.Published || v.goal.Intent == router.Rescoped && v.goal.Scope == v1alpha1.External {
		record, err := cluster.Find[ingressv1.DNSRecord](ctx, v.client, OperatorNamespace, v.name+"-wildcard")
		if ctx.Err() == nil {
			v.record, v.recordErr = record, err
		}
	}
	return v.balancer.Read(ctx, v.client, v.serviceName())
}

// Plan works out what remains.
func (v *View) Plan() (publish.Plan, error) {
	var plan publish.Plan
	v = v.completed()
	if v.controller != nil {
		plan.Report = v.balancer.Report(v.domainOf(v.controller))
	}
	switch {
	case v.goal.Intent == router.Published:
		plan.Report = v.balancer.Report(v.goal.Domain)
		err := v.planPublished(&plan)
		return plan, err
	case v.goal.Intent == router.Rescoped:
		err := v.planRescoped(&plan)
		return plan, err
	case v.goal.Intent == router.Removed && !v.isDefault():
		v.planRemoved(&plan)
	default:
		v.planUnmanaged(&plan)
	}
	return plan, nil
}

// Met describes the router as it is, and reports false if there is none.
func (v *View) Met() (router.Goal, bool) {
	if !v.live() {
		return router.Goal{}, false
	}
	met := v.describe(v.controller)
	if v.balancer.Scope() == v1alpha1.Internal {
		met.Scope = v1alpha1.Internal // An External spec exposes nothing until the Service follows.
	}
	return met, true
}

// Balancer is the router's Service, and the record that the operator keeps for it in the cluster's zones, if any.
func (v *View) Balancer() (balancer *router.Balancer, wildcard string) {
	domain := v.completed().goal.Domain
	if !v.live() || !v.hasRecord(domain) {
		return &v.balancer, ""
	}
	return &v.balancer, "*." + domain
}

func (v *View) describe(ic *controller) router.Goal {
	found := router.Goal{
		Intent: router.AsFound, Controller: v1alpha1.OpenShift,
		Domain: v.domainOf(ic), Scope: scopeOf(ic), Type: v.typeOf(ic),
		Certificate: certificateOf(ic), Selector: normalize.Selector(ic.Spec.RouteSelector),
		OthersRanges: v.othersRanges(ic),
	}
	if ownsRanges(ic) {
		found.Ranges = rangesOf(ic)
	}
	return found
}

func (v *View) isDefault() bool     { return v.name == normalize.DefaultRouter }
func (v *View) serviceName() string { return "router-" + v.name }
func (v *View) live() bool          { return v.controller != nil && v.controller.DeletionTimestamp == nil }

// admitted reports whether the operator has stopped working from earlier specs.
// It says so before it begins on the latest, so this is never a sign that anything is done.
func (v *View) admitted() bool {
	return v.live() && v.controller.Status.ObservedGeneration >= v.controller.Generation
}

func (v *View) await(id, what string) publish.Step { return router.Await(what, v.refresh).WithID(id) }

func (v *View) awaitOperator() publish.Step {
	return v.await("await-operator", "the ingress operator to take up the router "+v.name).Failing(v.rejection())
}
