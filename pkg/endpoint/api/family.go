package api

import (
	"cmp"
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/machines"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Endpoints is the family of the API endpoint, as package endpoint lists it. The methods are described there.
type Endpoints struct{}

// Name is the first part of the keys.
func (Endpoints) Name() string { return Family }

// Planner returns the family's planner.
func (Endpoints) Planner(c client.Client, facts cluster.Facts, connect cloud.Connector) publish.Family {
	return publish.NewFamily[Goal, Memory](planner{client: c, facts: facts, connect: connect})
}

// Triggers are the control plane's Machines and their set. Only OpenShift has any.
func (Endpoints) Triggers(onOpenShift bool) []cluster.Trigger {
	if !onOpenShift {
		return nil
	}
	return []cluster.Trigger{
		{Kind: machines.MachineKind, Namespace: machines.Namespace, Labels: machines.Masters, SpecOnly: true},
		{Kind: machines.SetKind, Namespace: machines.Namespace},
	}
}

// Describe gives a goal in a few words.
func (Endpoints) Describe(goal publish.Goal) string {
	switch parsed := parse(goal); {
	case parsed.isRestricted():
		return fmt.Sprintf("%s from %s", parsed.Scope, exposure.Brief(parsed.list()))
	case parsed.Ranges != nil:
		return fmt.Sprintf("%s, keeping the list %s", parsed.Scope, exposure.Brief(parsed.list()))
	default:
		return string(parsed.Scope)
	}
}

// Exposure is never less than internal: the cluster's network always reaches the API.
// A private API's list is dormant, and counts, since it decides who gets in when the API is next opened.
func (Endpoints) Exposure(goal, previous, found publish.Goal) exposure.Exposure {
	wanted, before, world := parse(goal), parse(previous), parse(found)
	admitted := exposure.Exposure{Scope: cmp.Or(wanted.Scope, v1alpha1.Internal), Ranges: exposure.FromAllowList(wanted.list())}
	addsNothing := wanted.Ranges == nil && before.Ranges == nil ||
		wanted.Ranges != nil && normalize.Covers(before.list(), wanted.list())
	if admitted.Scope == v1alpha1.Internal && world.Ranges != nil && addsNothing {
		// That the live list is narrower than any spec's must not stand in the way of a close.
		admitted.Ranges = exposure.IntersectRanges(admitted.Ranges, exposure.FromAllowList(world.list()))
	}
	return admitted
}

// Extremes are public for everyone, and private with a list for nobody.
func (Endpoints) Extremes(publish.Key, publish.Goal) []publish.Goal {
	return []publish.Goal{Claim(v1alpha1.External).Goal, publish.NewGoal(newGoal(v1alpha1.Internal, exposure.ToAllowList(nil)))}
}

// WithExposure returns the goal with that scope and those ranges.
func (Endpoints) WithExposure(_, _ publish.Goal, admitted exposure.Exposure) publish.Goal {
	if normalize.Covers(admitted.Ranges, exposure.FromAllowList(nil)) {
		return Claim(admitted.Scope).Goal
	}
	return publish.NewGoal(newGoal(admitted.Scope, exposure.ToAllowList(admitted.Ranges)))
}

// CanCancelOpening is true: a half-built balancer lets nobody in.
func (Endpoints) CanCancelOpening() bool { return true }

// Existing is the API, if the cluster has a control plane of its own.
func (Endpoints) Existing(_ context.Context, _ client.Reader, facts cluster.Facts) (publish.Existing, error) {
	if facts.NoControlPlane() != "" {
		return nil, nil
	}
	return publish.Existing{Family: {}}, nil
}

// LockedDown is the same whatever the goal.
func (Endpoints) LockedDown(publish.Goal) publish.Goal {
	return publish.NewGoal(Goal{Scope: v1alpha1.Internal, Lockdown: true})
}

// Reopening is the public API, with the list that it had.
func (Endpoints) Reopening(state publish.Goal) publish.Goal {
	return publish.NewGoal(newGoal(v1alpha1.External, parse(state).list()))
}
