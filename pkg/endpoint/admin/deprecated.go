package admin

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Widens says why one goal is more exposed than another, if it is.
//
// Deprecated: use endpoint.Change.Assess.
func Widens(from, to publish.Goal) []string {
	return exposure.Widenings(Endpoints{}.Exposure(from, "", from), Endpoints{}.Exposure(to, from, from))
}

// Parting is Released.
//
// Deprecated: use Released.
func Parting(old, updated *v1alpha1.APIScheme) map[publish.Key]publish.Goal {
	return Released(old, updated)
}

// New is Endpoints.Planner.
//
// Deprecated: use Endpoints.Planner.
func New(c client.Client, facts cluster.Facts, connect cloud.Connector) publish.Family {
	return Endpoints{}.Planner(c, facts, connect)
}

// Describe is Endpoints.Describe.
//
// Deprecated: use Endpoints.Describe.
func Describe(goal publish.Goal) string { return Endpoints{}.Describe(goal) }

// Ranges are the addresses that a goal lets in.
//
// Deprecated: use Endpoints.Exposure.
func Ranges(goal publish.Goal) []string { return Endpoints{}.Exposure(goal, "", goal).Ranges }
