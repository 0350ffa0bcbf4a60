package nginx

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// Closed is what it takes to reopen a router that a Rescoped goal closed.
type Closed struct {
	UID types.UID `json:"uid"`
	// Annotations and Ranges are what was asked of the public balancer.
	Annotations map[string]string `json:"annotations,omitempty"`
	Ranges      []string          `json:"ranges,omitempty"`
	// Rest is a digest of the rest of the spec.
	Rest string `json:"rest"`
	// Changed is set if the router had to be closed again, with other settings than the first time.
	Changed bool `json:"changed,omitempty"`
}

// planRescoped changes the scope of a router of ours, and keeps its records in step.
func (v *View) planRescoped(plan *publish.Plan) error {
	if _, exists := v.Met(); !exists {
		if v.goal.Scope == v1alpha1.Internal && v.balancer.MayBePublic() && router.IsOurs(v.balancer.Service) {
			plan.Add(v.awaitClosed())
		}
		return nil
	}
	if v.goal.Scope == v1alpha1.Internal {
		return v.planClose(plan)
	}
	v.planReopen(plan)
	return nil
}

func (v *View) planClose(plan *publish.Plan) error {
	closed := v.memory.Closed
	if asked, on := v.source().asked(); on && v.balancer.Traits.Scope(asked.annotations) == v1alpha1.External {
		if !v.balancer.Traits.HasScopes() {
			return router.RefuseInternal(v.name, v.facts)
		}
		closed = &Closed{
			UID: v.object.GetUID(), Annotations: maps.Clone(asked.annotations), Ranges: asked.ranges, Rest: v.restOfSpec(),
			Changed: closed != nil && v.whyNotReopen() != "",
		}
		plan.Remember(func() { v.memory.Closed, v.memory.Type = closed, v.balancer.Traits.Type(closed.Annotations) })
	}
	v.planNodePort(plan)
	if closed != nil {
		v.planScope(plan, v.inScope(settings{annotations: closed.Annotations, ranges: closed.Ranges}, v1alpha1.Internal))
	}
	if v.balancer.MayBePublic() {
		plan.Add(v.awaitClosed())
	}
	if closed != nil {
		v.planFollow(plan)
	}
	return nil
}

func (v *View) planReopen(plan *publish.Plan) {
	if why := v.whyNotReopen(); why == "" {
		v.planScope(plan, settings{annotations: v.memory.Closed.Annotations, ranges: v.memory.Closed.Ranges})
		v.planFollow(plan)
	} else if !v.balancer.MayBePublic() {
		plan.Warnf("the router %s stays private, because %s: to open it, list it as external", v.name, why)
	}
}

// whyNotReopen is "" if the router is as we closed it, or on its way back.
func (v *View) whyNotReopen() string {
	closed := v.memory.Closed
	switch {
	case closed == nil:
		return "there is no record of how it was closed"
	case closed.UID != v.object.GetUID():
		return "it was recreated after it was closed"
	}
	asked, on := v.source().asked()
	now := v.inScope(asked, v1alpha1.Internal)
	before := v.inScope(settings{annotations: closed.Annotations, ranges: closed.Ranges}, v1alpha1.Internal)
	same := maps.Equal(now.annotations, before.annotations) && slices.Equal(now.ranges, before.ranges)
	if closed.Changed || closed.Rest != v.restOfSpec() || on && !same {
		return "its spec was changed after it was closed"
	}
	return ""
}

// restOfSpec is a digest of the spec without the fields that closing writes.
func (v *View) restOfSpec() string {
	object := v.object.DeepCopy()
	for _, name := range []string{"type", "annotations", "loadBalancerSourceRanges"} {
		set(object, nil, serviceValue(name)...)
	}
	unstructured.RemoveNestedField(object.Object, "spec", "serviceType")
	return router.Digest(object.Object["spec"])
}

// planScope asks for a balancer with those settings, unless one of their scope is asked for already.
func (v *View) planScope(plan *publish.Plan, wanted settings) {
	traits := v.balancer.Traits
	says := router.DescribeRescope(v.name, v.goal.Scope, traits)
	switch asked, on := v.source().asked(); {
	case on && traits.Scope(asked.annotations) == v.goal.Scope:
	case on && traits.ScopeInPlace:
		plan.Add(v.source().ask(says, wanted).WithID("set-scope").AfterCommit())
	default:
		v.planWithdraw(plan)
		plan.AddChecked(v.source().ask(says, wanted).WithID("open-balancer").AfterCommit())
	}
}

// planFollow waits for the new balancer, and points the records there if they are ours.
func (v *View) planFollow(plan *publish.Plan) {
	switch domain := v.domain(); {
	case len(plan.Steps) > 0 || !v.balancer.Serves(v.goal.Scope):
		plan.Add(v.awaitBalancer())
	case v.dns.Claimed(domain):
		v.planRecords(plan, domain, v.balancer.Service)
	}
}
