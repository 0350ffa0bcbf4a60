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

// Correction implements publish.Limit.
func (l Limit) Correction(key publish.Key, goal, found publish.Goal) publish.Goal {
	if l.Held && exceeds(key, found, goal) {
		return l.Confine(key, goal, found)
	}
	if corrected := l.Unexpired(key, found, found); corrected != found {
		return corrected
	}
	return ""
}

// CorrectionOfLive implements publish.Limit.
func (l Limit) CorrectionOfLive(key publish.Key, goal, found publish.Goal, live publish.Report) publish.Goal {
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

// Remainder implements publish.Limit. Unless the goal has yet to shut someone out, a change by hand ends the work.
func (l Limit) Remainder(key publish.Key, goal, found publish.Goal) publish.Goal {
	both := l.intersect(key, goal, found)
	if both != l.Unexpired(key, goal, found) && !exceeds(key, found, goal) {
		return l.Correction(key, goal, found)
	}
	return both
}

// Confine implements publish.Limit.
func (l Limit) Confine(key publish.Key, goal, found publish.Goal) publish.Goal {
	if l.Held {
		return l.intersect(key, goal, found)
	}
	return l.Unexpired(key, goal, found)
}

// intersect is the part of a goal that admits nobody whom the endpoint as found keeps out.
func (l Limit) intersect(key publish.Key, goal, found publish.Goal) publish.Goal {
	f := familyOf(key)
	wanted, world := f.Exposure(goal, "", found), f.Exposure(found, "", found)
	switch {
	case wanted.Scope == "":
	case world.Scope == "" && len(world.Ranges) == 0:
		return ""
	case len(exposure.Widenings(world, wanted)) > 0:
		// An endpoint that is down keeps a list, which counts once someone brings it back.
		world.Scope = cmp.Or(world.Scope, wanted.Scope)
		goal = f.WithExposure(goal, found, wanted.Intersect(world))
	}
	return l.Unexpired(key, goal, found)
}

// Reopening implements publish.Limit.
func (l Limit) Reopening(key publish.Key, goal, found publish.Goal) publish.Goal {
	return cmp.Or(l.intersect(key, goal, AsIfPublic(key, found)), goal)
}

// Unexpired implements publish.Limit.
func (l Limit) Unexpired(key publish.Key, goal, found publish.Goal) publish.Goal {
	f := familyOf(key)
	admitted := f.Exposure(goal, "", found)
	isExpired := func(cidr string) bool { return slices.Contains(l.Expired, cidr) }
	if !slices.ContainsFunc(admitted.Ranges, isExpired) {
		return goal
	}
	admitted.Ranges = slices.DeleteFunc(admitted.Ranges, isExpired)
	return f.WithExposure(goal, found, admitted)
}
