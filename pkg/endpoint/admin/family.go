package admin

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1 "k8s.io/api/core/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Endpoints is the family of admin endpoints, as package endpoint lists it. The methods are described there.
type Endpoints struct{}

// Name is the first part of the keys.
func (Endpoints) Name() string { return Family }

// Planner returns the family's planner.
func (Endpoints) Planner(c client.Client, facts cluster.Facts, connect cloud.Connector) publish.Family {
	return publish.NewFamily[Goal, Memory](planner{client: c, facts: facts, connect: connect})
}

// Triggers are the endpoints' Services. Only OpenShift has any.
func (Endpoints) Triggers(onOpenShift bool) []cluster.Trigger {
	if !onOpenShift {
		return nil
	}
	return []cluster.Trigger{{Kind: corev1.SchemeGroupVersion.WithKind("Service"), Namespace: Namespace}}
}

// Describe gives a goal in a few words.
func (Endpoints) Describe(goal publish.Goal) string {
	parsed, err := publish.ParseGoal[Goal](goal)
	if err != nil || parsed.Absent {
		return "removed"
	}
	return "open to " + exposure.Brief(exposure.FromAllowList(parsed.Ranges))
}

// Exposure is that of the goal's ranges today. Their ends are in the scheme's Schedule.
func (Endpoints) Exposure(goal, _, _ publish.Goal) exposure.Exposure {
	parsed, err := publish.ParseGoal[Goal](goal)
	if err != nil || parsed.Absent {
		return exposure.Exposure{}
	}
	if parsed.Down {
		return exposure.Exposure{Ranges: exposure.FromAllowList(parsed.Ranges)}
	}
	return exposure.Exposure{Scope: v1alpha1.External, Ranges: exposure.FromAllowList(parsed.Ranges)}
}

// Extremes are a Service without an allow-list, and none.
func (Endpoints) Extremes(publish.Key, publish.Goal) []publish.Goal {
	return []publish.Goal{publish.NewGoal(Goal{}), publish.NewGoal(Goal{Absent: true})}
}

// WithExposure returns the goal with those ranges.
func (Endpoints) WithExposure(goal, _ publish.Goal, admitted exposure.Exposure) publish.Goal {
	parsed, _ := publish.ParseGoal[Goal](goal)
	parsed.Ranges, parsed.RangesOnly = exposure.ToAllowList(admitted.Ranges), true
	return publish.NewGoal(parsed)
}

// CanCancelOpening is false: an endpoint that is given up is removed.
func (Endpoints) CanCancelOpening() bool { return false }
