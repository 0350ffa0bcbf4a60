package endpoint

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Limit is what binds a paused object's endpoints all the same. It only ever takes away.
type Limit struct {
	// Held keeps them within their goals.
	Held bool
	// Expired are ranges whose temporary access has ended, and that nothing else lets in.
	Expired []string
}

var _ publish.Limit = Limit{}

// Apply implements publish.Limit.
func (l Limit) Apply(stage publish.Stage, key publish.Key, goal, found publish.Goal) publish.Goal {
	switch {
	case stage == publish.Idle:
		return l.atRest(key, goal, found)
	case stage == publish.Reached:
		// Unless the goal has yet to shut someone out, a change by hand ends the work.
		if lacks(key, found, goal, goal) && !exceeds(key, found, goal) {
			return l.atRest(key, goal, found)
		}
		return l.intersect(key, goal, found)
	case stage == publish.Changing: // The goal was limited before our first step.
	case l.Held:
		return l.intersect(key, goal, found)
	case stage == publish.Reopening:
		return cmp.Or(l.intersect(key, goal, AsIfPublic(key, found)), goal)
	}
	return l.unexpired(key, goal, found)
}

// atRest corrects an endpoint that admits more than a hold or an expiry allows.
func (l Limit) atRest(key publish.Key, goal, found publish.Goal) publish.Goal {
	if l.Held && exceeds(key, found, goal) {
		return l.intersect(key, goal, found)
	}
	if corrected := l.unexpired(key, found, found); corrected != found {
		return corrected
	}
	return ""
}

// HasReached implements publish.Limit.
func (Limit) HasReached(key publish.Key, goal, found publish.Goal) bool {
	return !lacks(key, found, goal, goal)
}

// Correct implements publish.Limit.
func (l Limit) Correct(key publish.Key, goal, found publish.Goal, live publish.Report) publish.Goal {
	f := familyOf(key)
	leaks := live.AllowListEnforced == metav1.ConditionFalse
	stillPublic := f.Exposure(goal, "", "").Scope == v1alpha1.Internal && live.Scope == v1alpha1.External
	switch {
	case l.Held && (leaks || stillPublic):
		goal = l.intersect(key, goal, found)
	case leaks && len(l.Expired) > 0:
		goal = found
	default:
		return ""
	}
	if admitted := f.Exposure(goal, "", found); admitted.Scope != "" {
		return f.WithExposure(goal, found, admitted)
	}
	return ""
}

// intersect is the part of a goal that admits nobody whom the endpoint as found keeps out.
func (l Limit) intersect(key publish.Key, goal, found publish.Goal) publish.Goal {
	f := familyOf(key)
	wanted, world := f.Exposure(goal, goal, found), f.Exposure(found, "", found)
	switch {
	case wanted.Scope == "":
	case world.Scope == "" && len(world.Ranges) == 0:
		return ""
	case len(exposure.Widenings(world, wanted)) > 0:
		// An endpoint that is down keeps a list, which counts once someone brings it back.
		world.Scope = cmp.Or(world.Scope, wanted.Scope)
		goal = f.WithExposure(goal, found, wanted.Intersect(world))
	}
	return l.unexpired(key, goal, found)
}

// unexpired is the goal without the ranges whose time is up.
func (l Limit) unexpired(key publish.Key, goal, found publish.Goal) publish.Goal {
	f := familyOf(key)
	admitted := f.Exposure(goal, "", found)
	isExpired := func(cidr string) bool { return slices.Contains(l.Expired, cidr) }
	if !slices.ContainsFunc(admitted.Ranges, isExpired) {
		return goal
	}
	admitted.Ranges = slices.DeleteFunc(admitted.Ranges, isExpired)
	return f.WithExposure(goal, found, admitted)
}
