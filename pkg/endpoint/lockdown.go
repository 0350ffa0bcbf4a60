package endpoint

import (
	"context"
	"errors"
	"maps"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// lockable is a family that a Lockdown closes.
type lockable interface {
	// Existing lists the family's endpoints in the cluster, claimed or not. With an error, it may still list some.
	Existing(context.Context, client.Reader, cluster.Facts) (publish.Existing, error)
	// LockedDown is a goal made private. For no goal it is the one that changes the scope and nothing else.
	LockedDown(goal publish.Goal) publish.Goal
	// Reopening is the goal that undoes LockedDown of no goal, for an endpoint that was public in that state.
	Reopening(state publish.Goal) publish.Goal
}

// IsLockable reports whether a Lockdown closes the endpoint.
func IsLockable(key publish.Key) bool {
	_, ok := familyOf(key).(lockable)
	return ok
}

// Lockable lists the existing endpoints that a Lockdown closes. With an error, it may still list some.
func Lockable(ctx context.Context, c client.Reader, facts cluster.Facts) (all publish.Existing, err error) {
	all = publish.Existing{}
	for _, f := range families {
		if closes, ok := f.(lockable); ok {
			existing, listErr := closes.Existing(ctx, c, facts)
			maps.Copy(all, existing)
			err = errors.Join(err, listErr)
		}
	}
	return all, err
}

// LockedDown is the goal that holds instead while a Lockdown exists.
// With no goal, only the endpoint's scope is to change.
func LockedDown(key publish.Key, goal publish.Goal) publish.Goal {
	if closes, ok := familyOf(key).(lockable); ok {
		return closes.LockedDown(goal)
	}
	return goal
}

// AsIfPublic is an endpoint as it would have been found without a Lockdown that has closed it.
func AsIfPublic(key publish.Key, found publish.Goal) publish.Goal {
	f := familyOf(key)
	admitted := f.Exposure(found, "", found)
	if admitted.Scope == "" {
		return found
	}
	admitted.Scope = v1alpha1.External
	return f.WithExposure(found, found, admitted)
}

// Reopening is the goal that makes an endpoint public again, if it was so in that state. If not, it is "".
func Reopening(key publish.Key, state publish.Goal) publish.Goal {
	closes, ok := familyOf(key).(lockable)
	if !ok || state != closes.Reopening(state) && familyOf(key).Exposure(state, "", state).Scope != v1alpha1.External {
		return ""
	}
	return closes.Reopening(state)
}
