package ingress

import (
	"cmp"
	"context"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// restrictions are the settings of a router that keep someone out.
type restrictions struct {
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	Ranges   []string              `json:"ranges,omitempty"`
}

// or fills in what r lacks.
func (r restrictions) or(other restrictions) restrictions {
	r.Selector = cmp.Or(r.Selector, other.Selector)
	if len(r.Ranges) == 0 {
		r.Ranges = other.Ranges
	}
	return r
}

// others are restrictions that the router had and its entry did not give. A write that needs no
// permission to expose must not cost them, now or when a sync takes that write back.
type others struct {
	// The selector is one that the entry has replaced with its like, and returns when that is dropped.
	// The ranges have lost their place on the router, and apply while the entry has none.
	// Each ends when the entry admits more.
	restrictions
	// Unread is true until a router that an emergency has listed is observed. An earlier object may have left it a list.
	Unread bool `json:"unread,omitempty"`

	// Removed are those of a router that was taken off the list. They apply once it is Gone.
	// Anyone may list a private successor with wider ones, so that ends nothing.
	Removed restrictions `json:"removed,omitzero"`
	Gone    bool         `json:"gone,omitempty"`
	// KeptSelector is true if the router's last entry left the selector to others.
	KeptSelector bool `json:"keptSelector,omitempty"`
}

// note follows a write, or else the stored entry.
func (o *others) note(r request) {
	stored := *cmp.Or(r.Was, &r.Goal)
	switch {
	case r.Goal.Intent != router.Published:
		o.KeptSelector = stored.Keeps.Selector || r.Was == nil && o.KeptSelector
	case r.NewClaim || stored.Intent != router.Published:
		*o = others{Unread: r.Emergency && len(r.Goal.Ranges) == 0, Removed: o.Removed, Gone: o.Gone, KeptSelector: o.KeptSelector}
	default:
		o.KeptSelector = stored.Keeps.Selector
		if len(exposure.Outside(stored.Ranges, o.Ranges)) > 0 {
			o.Ranges = nil
		}
		hasReturned := stored.Keeps.Selector && !r.Dirty
		if hasReturned || stored.Selector != nil && !exposure.SelectorWithin(stored.Selector, o.Selector) {
			o.Selector = nil
		}
	}
}

func (o *others) applying() restrictions {
	if o.Gone {
		return o.or(o.Removed)
	}
	return o.restrictions
}

// restore puts them into a goal that has none of its own.
func (o *others) restore(goal router.Goal) router.Goal {
	if goal.Intent == router.Published {
		restored := restrictions{Selector: goal.Selector, Ranges: goal.Ranges}.or(o.applying())
		goal.Selector, goal.Ranges = restored.Selector, restored.Ranges
	}
	return goal
}

// followOwner lets whoever a remembered list belongs to change or clear it, on a router that is at rest.
func (v *view) followOwner(found, stored router.Goal) {
	kept := &v.Memory.others
	hasNoList := stored.Intent == router.Published && len(stored.Ranges) == 0
	// One that the router cannot take is missing from it for that reason.
	stored.Ranges = kept.Ranges
	if !hasNoList || len(kept.Ranges) == 0 || found.Controller != v.asked.Controller || !v.supports(stored) {
		return
	}
	isNarrowed := len(found.OthersRanges) > 0 && len(exposure.Outside(found.OthersRanges, kept.Ranges)) == 0
	kept.Ranges = found.Ranges
	if isNarrowed {
		kept.Ranges = found.OthersRanges
	}
}

func (v *view) supports(goal router.Goal) bool {
	return v.backend.Refusal(v.Name, goal, v.facts) == nil
}

// observeOthers remembers what the goal is about to take away. It observes again if that changes the goal.
func (v *view) observeOthers(ctx context.Context) error {
	kept, found := &v.Memory.others, v.routers.Met()
	switch {
	case kept.Unread && len(v.Goal.Ranges) == 0:
		kept.Ranges = found.Ranges
	case found.Exists() && !v.Dirty && !v.NewClaim:
		v.followOwner(found, *cmp.Or(v.Was, &v.asked))
	}
	kept.Unread = false
	switch {
	case v.Goal.Intent == router.Removed:
		theirs := kept.or(restrictions{Ranges: found.OthersRanges})
		if kept.KeptSelector && found.Selector != nil {
			theirs.Selector = found.Selector
		}
		kept.Removed = theirs.or(kept.Removed)
	case v.Goal.Intent != router.Published:
	case !found.Exists():
		kept.Gone = !reflect.ValueOf(kept.Removed).IsZero()
	case !kept.Gone:
		kept.Removed = restrictions{} // The removal was called off.
	}
	if isWrite := v.Was != nil || v.NewClaim; isWrite && kept.KeptSelector && router.Named(&v.asked).Selector {
		kept.Selector = nil
		if exposure.SelectorWithin(v.asked.Selector, found.Selector) {
			kept.Selector = found.Selector
		}
	}
	restored := kept.restore(v.asked)
	if kept.Gone && restored.Selector != nil && found.Selector == nil {
		restored.Keeps.Selector = false // From then on it is theirs again.
	}
	if !reflect.DeepEqual(restored, v.Goal) {
		v.Goal = restored
		return v.observeWanted(ctx)
	}
	return nil
}

// Met counts a remembered list as someone else's, so that the guards protect it.
func (v *view) Met() router.Goal {
	met := v.routers.Met()
	if ranges := v.Memory.others.applying().Ranges; len(ranges) > 0 && met.Exists() {
		met.OthersRanges = ranges
	}
	return met
}

// planOthers warns of what is remembered, and forgets what no longer applies.
func (v *view) planOthers(plan *publish.Plan) {
	kept := &v.Memory.others
	v.warnOfOthers(plan)
	switch {
	case len(plan.Steps) > 0:
	case v.Goal.Intent == router.HandedBack:
		plan.Remember(func() { *kept = others{KeptSelector: kept.KeptSelector} })
	case v.Goal.Intent == router.Removed && v.Met().Exists():
		plan.Remember(func() { *kept = others{} })
	case v.Goal.Intent == router.Removed:
		plan.Remember(func() { *kept = others{Removed: kept.Removed} })
	case kept.Gone && v.Goal.Intent == router.Published && v.Settled && (v.Goal.Scope == v1alpha1.External || v.hasRestored()):
		plan.Remember(func() { *kept = others{restrictions: kept.applying(), KeptSelector: kept.KeptSelector} })
	}
}

func (v *view) warnOfOthers(plan *publish.Plan) {
	listed, selected := v.asked, v.asked
	listed.Ranges, selected.Selector = v.Goal.Ranges, v.Goal.Selector
	if len(v.asked.Ranges) == 0 && len(listed.Ranges) > 0 && v.supports(listed) {
		plan.Warnf("the router %s keeps the allow-list that it had, which its entry does not give: %s. "+
			"To end that, give it a wider one", v.Name, strings.Join(listed.Ranges, ", "))
	}
	if v.asked.Selector == nil && selected.Selector != nil && !v.Goal.Keeps.Selector && v.supports(selected) {
		plan.Warnf("the router %s gets back the route selector that someone else had set: %s",
			v.Name, metav1.FormatLabelSelector(selected.Selector))
	}
}

// hasRestored reports whether a removed router's restrictions are all on its successor, which takes expose to widen.
func (v *view) hasRestored() bool {
	removed := v.Memory.others.Removed
	return (len(removed.Ranges) == 0 || len(v.asked.Ranges) == 0) &&
		(removed.Selector == nil || v.asked.Selector == nil && v.Met().Selector != nil)
}
