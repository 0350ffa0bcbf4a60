package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/validation"
)

const extendedSuffix = " (extended)"

// missingHold changes the hold's reason whenever there is something to close, because only that makes a write an emergency.
func (r request) missingHold(strategy *v1alpha1.PublishingStrategy, changesSpec bool) []operation {
	held, reason := v1alpha1.HoldReason(strategy), r.hold
	// Status can lag behind an attempt whose reply was lost, so it counts only until the reason has changed.
	closes := changesSpec || held == r.formerHold && r.mayBeOpen(strategy)
	switch same := strings.TrimSpace(held) == reason; {
	case reason == "", !closes && (same || held == alternate(reason)):
		return nil
	case same:
		reason = alternate(reason)
	}
	return []operation{annotate(strategy, v1alpha1.AnnotationHold, reason)}
}

// mayBeOpen is true unless status shows all of the request's endpoints as private.
func (r request) mayBeOpen(strategy *v1alpha1.PublishingStrategy) bool {
	isOpen := func(endpoint string) bool { return endpointOf(strategy, endpoint).Scope != v1alpha1.Internal }
	return r.api && isOpen(apiEndpoint) || slices.ContainsFunc(r.routers, func(router string) bool { return isOpen(routerPrefix + router) })
}

// alternate words a reason differently, within the server's limit.
func alternate(reason string) string {
	if plain, extended := strings.CutSuffix(reason, extendedSuffix); extended {
		return plain
	}
	return fmt.Sprintf("%.*s%s", validation.MaxReasonLength-len(extendedSuffix), reason, extendedSuffix)
}
