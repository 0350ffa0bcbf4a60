package ingress

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// others are restrictions that the router had and its entry did not give. A write that needs no
// permission to expose must not cost them, now or when a sync takes that write back.
type others struct {
	// Selector is one that the entry has replaced with its like, or with a narrower one. It returns when that is dropped.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Ranges is a list that an earlier object left on a router that an emergency then listed.
	// It applies while the entry has none, and ends when the entry admits more.
	Ranges []string `json:"ranges,omitempty"`
	// Unread is true until that router has been observed.
	Unread bool `json:"unread,omitempty"`
}

// note follows a write, or else the stored entry.
func (o *others) note(r request) {
	stored := r.Goal
	if r.Was != nil {
		stored = *r.Was
	}
	switch {
	case r.Goal.Intent != router.Published:
	case r.NewClaim || stored.Intent != router.Published:
		*o = others{Unread: r.Emergency && len(r.Goal.Ranges) == 0}
	default:
		if len(exposure.Outside(stored.Ranges, o.Ranges)) > 0 {
			o.Ranges = nil
		}
		if stored.Selector != nil && !exposure.SelectorWithin(stored.Selector, o.Selector) {
			o.Selector = nil
		}
	}
}

// restore puts them into a goal that has none of its own.
func (o *others) restore(goal router.Goal) router.Goal {
	if goal.Intent != router.Published {
		return goal
	}
	if len(goal.Ranges) == 0 {
		goal.Ranges = o.Ranges
	}
	if goal.Selector == nil && !goal.Keeps.Selector {
		goal.Selector = o.Selector
	}
	return goal
}

// observeOthers remembers what the write is about to replace. It observes again if that changes the goal.
func (v *view) observeOthers(ctx context.Context) error {
	kept, found := &v.Memory.others, v.routers.Met()
	if v.Was != nil && v.Was.Keeps.Selector && router.Named(&v.Goal).Selector {
		kept.Selector = nil
		if exposure.SelectorWithin(v.Goal.Selector, found.Selector) {
			kept.Selector = found.Selector
		}
	}
	if !kept.Unread || v.Goal.Intent != router.Published {
		return nil
	}
	kept.Unread = false
	if len(v.Goal.Ranges) > 0 || len(found.Ranges) == 0 {
		return nil
	}
	kept.Ranges, v.Goal.Ranges = found.Ranges, found.Ranges
	return v.observeWanted(ctx)
}

// Met counts a remembered list as someone else's, so that the guards protect it.
func (v *view) Met() router.Goal {
	met := v.routers.Met()
	if ranges := v.Memory.others.Ranges; len(ranges) > 0 && met.Exists() {
		met.OthersRanges = ranges
	}
	return met
}

// planOthers warns of a remembered list, and forgets all once the router is no longer ours.
func (v *view) planOthers(plan *publish.Plan) {
	kept := &v.Memory.others
	if len(kept.Ranges) > 0 && slices.Equal(v.Goal.Ranges, kept.Ranges) {
		plan.Warnf("the router %s keeps the allow-list that it had before it was listed: %s", v.Name, strings.Join(kept.Ranges, ", "))
	}
	if len(plan.Steps) == 0 && !v.Goal.Exists() {
		plan.Remember(func() { *kept = others{} })
	}
}
