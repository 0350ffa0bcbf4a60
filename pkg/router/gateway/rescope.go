package gateway

import (
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// closure is what it takes to reopen a Gateway that a Rescoped goal closed.
type closure struct {
	// Spec is a digest of all but its scope.
	Spec string `json:"spec"`
	// OwnRanges is true if its Service had an allow-list of its own, which went with it.
	OwnRanges bool `json:"ownRanges,omitempty"`
}

// planRescoped replaces a Gateway of ours with one that differs in its scope alone.
func (v *view) planRescoped(plan *publish.Plan) error {
	found, exists := v.Met()
	if !exists {
		if v.asked.Scope == v1alpha1.Internal && v.balancer.MayBePublic() {
			v.planGone(plan)
		}
		return nil
	}
	if v.asked.Scope == v1alpha1.Internal {
		return v.planClose(plan, found)
	}
	return v.planReopen(plan, found)
}

func (v *view) planClose(plan *publish.Plan, found router.Goal) error {
	// Its owner may have told Istio to give it no balancer at all.
	withoutBalancer := v.live() && isClusterIP(v.object) && !isSealed(v.object)
	public := v.balancer.MayBePublic() || found.Scope == v1alpha1.External && !withoutBalancer
	switch {
	case public && !v.traits.HasScopes():
		return router.RefuseInternal(v.name, v.facts)
	case public && v.memory.Closed == nil:
		closed := &closure{Spec: v.digest(found), OwnRanges: v.hasOwnRanges()}
		plan.Remember(func() { v.memory.Closed = closed })
	case !public && v.memory.Closed == nil && v.atRest():
		return nil
	}
	return v.planScope(plan, v1alpha1.Internal)
}

func (v *view) planReopen(plan *publish.Plan, found router.Goal) error {
	why := v.whyNotReopen(found)
	if why == "" {
		return v.planScope(plan, v1alpha1.External)
	}
	if v.live() && found.Scope == v1alpha1.External {
		return nil
	}
	plan.Warnf("the Gateway %s stays private, because %s: to open it, list it as external", v.name, why)
	if v.atRest() {
		return nil
	}
	return v.planScope(plan, v1alpha1.Internal)
}

// atRest reports whether no replacement of the Gateway is under way.
func (v *view) atRest() bool { return v.live() && !isSealed(v.object) }

func (v *view) planScope(plan *publish.Plan, scope v1alpha1.Listening) error {
	v.goal.Scope = scope
	if err := v.planGateway(plan); err != nil {
		return err
	}
	v.planRecords(plan, v.goal.Domain)
	return nil
}

// whyNotReopen is "" if the Gateway is as we closed it, or on its way back.
func (v *view) whyNotReopen(found router.Goal) string {
	switch closed := v.memory.Closed; {
	case closed == nil:
		return "there is no record of how it was closed"
	case closed.OwnRanges:
		return "a new Service would lack the allow-list that someone had put on the old one"
	case closed.Spec != v.digest(found):
		return "its spec was changed after it was closed"
	}
	return ""
}

// digest is the same for a Gateway and for its successors of either scope, sealed or open.
func (v *view) digest(found router.Goal) string {
	found.Scope = v1alpha1.Internal
	return router.Digest(v.build(v.current(), found, false).Spec)
}
