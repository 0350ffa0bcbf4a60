package router

import (
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Transition is how a backend changes a router that stays in place. Plan orders its parts, so that the
// router is never more exposed than both before and after.
type Transition struct {
	Found, Goal Goal
	// Public is true while the balancer is public, or is asked to be.
	Public bool
	// Reach plans the way to a goal, scope included.
	Reach func(Goal)
	// Closed waits for the public balancer to go.
	Closed publish.Step
	// Widen plans the settings that remain once the goal that Reach was given is met.
	Widen func(reached Goal)
}

// Plan holds back whatever admits more until a router that goes private has lost its public balancer.
func (t Transition) Plan(plan *publish.Plan) {
	if t.Goal.Scope != v1alpha1.Internal || !t.Public {
		t.Reach(t.Goal)
		return
	}
	first := t.Goal.Within(t.Found)
	t.Reach(first)
	plan.Add(t.Closed)
	t.Widen(first)
}

// Within is the goal without the settings that would admit more than the router does as it was found.
func (g Goal) Within(found Goal) Goal {
	if !exposure.SelectorWithin(g.Selector, found.Selector) {
		g.Selector = found.Selector
	}
	if len(exposure.Outside(g.Admits(found), found.Admits(found))) > 0 {
		g.Ranges = found.Ranges
	}
	return g
}

// Admits is the ranges that the goal lets in to a router as it was found: its own, or else someone else's.
func (g Goal) Admits(found Goal) []string {
	if len(g.Ranges) == 0 {
		return exposure.FromAllowList(found.OthersRanges)
	}
	return exposure.FromAllowList(g.Ranges)
}
