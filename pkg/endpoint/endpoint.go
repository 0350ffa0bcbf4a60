// Package endpoint lists the families of endpoints, and judges what a write does to the exposure of each.
package endpoint

import (
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/admin"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/api"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/ingress"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// family is one kind of endpoint. Only its planner does I/O.
type family interface {
	// Name is the first part of its endpoints' keys.
	Name() string
	Planner(client.Client, cluster.Facts, cloud.Connector) publish.Family
	// Triggers are the objects that its planner reads.
	Triggers(onOpenShift bool) []cluster.Trigger
	// Describe gives a goal in a few words.
	Describe(publish.Goal) string
	// Exposure is who could reach an endpoint that met the goal. What the goal leaves
	// to others stays as it was found, unless the object's previous goal had it.
	Exposure(goal, previous, found publish.Goal) exposure.Exposure
	// Extremes are the states in which an endpoint might be found that bear most on a goal, the most exposed first.
	Extremes(key publish.Key, goal publish.Goal) []publish.Goal
	// WithExposure returns the goal changed to admit just that.
	WithExposure(goal, found publish.Goal, admitted exposure.Exposure) publish.Goal
	// CanCancelOpening is true if an opening may be left half done, when nothing asks for it any more.
	CanCancelOpening() bool
}

// families are in the order in which a write changes them. Closing the API takes minutes to undo, so it comes last.
var families = []family{admin.Endpoints{}, ingress.Endpoints{}, api.Endpoints{}}

// Order is an endpoint's place among those that one write changes.
func Order(key publish.Key) int {
	return slices.IndexFunc(families, func(f family) bool { return f.Name() == key.Family() })
}

func familyOf(key publish.Key) family { return families[Order(key)] }

// Families returns the planners for a cluster.
func Families(c client.Client, facts cluster.Facts, connect cloud.Connector) map[string]publish.Family {
	planners := map[string]publish.Family{}
	for _, f := range families {
		planners[f.Name()] = f.Planner(c, facts, connect)
	}
	return planners
}

// Describe gives an endpoint's goal in a few words.
func Describe(key publish.Key, goal publish.Goal) string { return familyOf(key).Describe(goal) }

// CanCancelOpening reports whether an unfinished opening of the endpoint may be dropped.
func CanCancelOpening(key publish.Key) bool { return familyOf(key).CanCancelOpening() }

// Removes reports whether a goal takes the endpoint away, rather than leaving it to others.
func Removes(key publish.Key, goal publish.Goal) bool {
	f := familyOf(key)
	return goal != "" && f.Exposure(goal, "", f.Extremes(key, goal)[0]).Scope == ""
}

// Restricts reports whether a goal keeps out anyone whom the endpoint could let in.
func Restricts(key publish.Key, goal publish.Goal) bool {
	return exceeds(key, familyOf(key).Extremes(key, goal)[0], goal)
}

// CouldReopen reports whether enforcing a goal might let in someone who has been shut out by hand.
func CouldReopen(key publish.Key, goal publish.Goal) bool {
	return len(Change{Key: key, Old: Spec{Goal: goal}, New: Spec{Goal: goal}, Paused: true}.Assess("").MayWiden) > 0
}

// exceeds reports whether the endpoint as found admits anyone whom the goal does not.
func exceeds(key publish.Key, found, goal publish.Goal) bool {
	f := familyOf(key)
	return len(exposure.Widenings(f.Exposure(goal, "", found), f.Exposure(found, "", found))) > 0
}

// lacks reports whether the endpoint as found keeps out anyone whom a goal admits, after the previous one.
func lacks(key publish.Key, found, goal, previous publish.Goal) bool {
	f := familyOf(key)
	world, wanted := f.Exposure(found, "", found), f.Exposure(goal, previous, found)
	return goal != "" && (world.Scope == "" && wanted.Scope != "" || len(exposure.Widenings(world, wanted)) > 0)
}
