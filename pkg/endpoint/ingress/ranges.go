package ingress

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/balancer"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// CheckRanges refuses a range that a write adds and that its router's balancer cannot take. Either object may be nil.
func CheckRanges(old, updated *v1alpha1.PublishingStrategy, facts cluster.Facts) error {
	if updated == nil {
		return nil
	}
	stored := map[string][]string{}
	if old != nil {
		for _, typed := range old.Spec.ApplicationIngress {
			stored[normalize.RouterName(typed)] = typed.AllowedCIDRBlocks
		}
	}
	for _, e := range managedEntries(updated, facts) {
		if err := balancer.RefuseUnusable("the ingress "+e.name, stored[e.name], e.unusable); err != nil {
			return err
		}
	}
	return nil
}

// ranges is the allow-list that the controller is given: the goal's, or one on the way there.
func (v *view) ranges() []string {
	if v.confirmed.InterimFor == digest(v.Goal.Ranges) {
		return v.confirmed.Interim
	}
	return v.Goal.Ranges
}

// planInterim hands the controller another list if the cloud cannot go from
// its rules to the goal's in one change, or now can. It reports whether it does.
func (v *view) planInterim(plan *publish.Plan, lb *router.Balancer) bool {
	r, wanted := v.reading, v.Goal.Ranges
	isOurs := (len(wanted) > 0 || v.Dirty) && sets.New(lb.Ranges()...).Equal(sets.New(v.ranges()...))
	if r == nil || r.address != lb.Address() || r.gone || !isOurs {
		return false
	}
	next := wanted
	if r.err == nil {
		limit := lb.Traits.MaxRangesInTransit(lb.Service.Annotations, v.backend.Ports())
		next = balancer.NextList(r.allowList.Listed(), wanted, limit)
	}
	if slices.Equal(next, v.ranges()) {
		return false
	}
	says := "change the allow-list in parts, since the old and the new ranges do not fit together"
	plan.Add(publish.Read(says, func(ctx context.Context) error {
		v.confirmed.Interim, v.confirmed.InterimFor = nil, ""
		if !slices.Equal(next, wanted) {
			v.confirmed.Interim, v.confirmed.InterimFor = next, digest(wanted)
		}
		return v.observeWanted(ctx)
	}).WithID("next-ranges", digest(next)).AfterCommit())
	return true
}
