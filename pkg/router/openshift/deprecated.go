package openshift

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// HoldFinalizer is ReserveFinalizer.
//
// Deprecated: use ReserveFinalizer.
const HoldFinalizer = ReserveFinalizer

// Observe is Backend.Observe.
//
// Deprecated: use Backend.Observe.
func Observe(ctx context.Context, c client.Client, facts cluster.Facts, r publish.Request[router.Goal, Memory]) (*View, error) {
	observed, err := Backend{}.Observe(ctx, router.Request{
		Client: c, Facts: facts, Name: r.Name, Goal: r.Goal, Was: r.Was, Urgent: r.Urgent, Memory: r.Memory,
		OthersRanges: new([]string),
	})
	view, _ := observed.(*View)
	return view, err
}
