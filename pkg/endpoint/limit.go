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
	if corrected := l.withoutExpired(key, found, found); corrected != found {
		return corrected
	}
	return ""
}

// Exceeded implements publish.Limit.
func (l Limit) Exceeded(key publish.Key, goal publish.Goal, live publish.Report) bool {
	stillPublic := familyOf(key).Exposure(goal, "", "").Scope == v1alpha1.Internal && live.Scope == v1alpha1.External
	return l.Held && (stillPublic || live.AllowListEnforced == metav1.ConditionFalse)
}

// Confine implements publish.Limit.
func (l Limit) Confine(key publish.Key, goal, found publish.Goal) publish.Goal {
	if l.Held {
		return l.Intersect(key, goal, found)
	}
	return l.withoutExpired(key, goal, found)
}

// Intersect implements publish.Limit.
func (l Limit) Intersect(key publish.Key, goal, found publish.Goal) publish.Goal {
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
	return l.withoutExpired(key, goal, found)
}

// Reopening implements publish.Limit.
func (l Limit) Reopening(key publish.Key, goal, found publish.Goal) publish.Goal {
	return cmp.Or(l.Intersect(key, goal, AsIfPublic(key, found)), goal)
}

func (l Limit) withoutExpired(key publish.Key, goal, found publish.Goal) publish.Goal {
	f := familyOf(key)
	admitted := f.Exposure(goal, "", found)
	isExpired := func(cidr string) bool { return slices.Contains(l.Expired, cidr) }
	if !slices.ContainsFunc(admitted.Ranges, isExpired) {
		return goal
	}
	admitted.Ranges = slices.DeleteFunc(admitted.Ranges, isExpired)
	return f.WithExposure(goal, found, admitted)
}
