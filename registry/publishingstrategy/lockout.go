package publishingstrategy

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apiserver/pkg/warning"
	"k8s.io/utils/ptr"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/api"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

type observations = map[publish.Key]publish.Observation

// lockoutGuard judges a write by the admin endpoints that would remain.
// It is nil if the write shuts nobody out of the API.
func (s *strategy) lockoutGuard(ctx context.Context, old, updated object, lockedDown bool) func([]publish.Claim, observations) string {
	oldScope, oldRanges := apiOf(old)
	scope, ranges := apiOf(updated)
	isClosed := func(seen observations) bool {
		report := seen[api.Family].Report
		return lockedDown || oldScope == v1alpha1.Internal || report != nil && report.Scope == v1alpha1.Internal
	}
	switch {
	case scope == v1alpha1.Internal && !isClosed(nil):
		return func(admins []publish.Claim, seen observations) string {
			if isClosed(seen) {
				return ""
			}
			return locksOutByClosing(ctx, admins, seen)
		}
	case scope != "" && !normalize.Covers(ranges, oldRanges):
		return func(admins []publish.Claim, seen observations) string {
			// An opening may be the way past a broken admin endpoint.
			if isClosed(seen) && len(admins) > 0 {
				return ""
			}
			return s.locksOutByNarrowing(ctx, exposure.Outside(s.required, ranges), admins, seen)
		}
	}
	return nil
}

func apiOf(o object) (scope v1alpha1.Listening, ranges []string) {
	var spec v1alpha1.DefaultAPIServerIngress
	if o != nil {
		spec = o.Spec.DefaultAPIServerIngress
	}
	scope, _ = normalize.Listening(spec.Listening)
	return scope, exposure.FromAllowList(ptr.Deref(spec.AllowedCIDRBlocks, nil))
}

func locksOutByClosing(ctx context.Context, admins []publish.Claim, seen observations) string {
	if len(admins) == 0 {
		warning.AddWarning(ctx, "", "no APIScheme keeps an admin endpoint open, so the API will be reachable only from the cluster's network")
		return ""
	}
	return withoutAdmin("be private", admins, seen)
}

// locksOutByNarrowing assumes that the required ranges cover everyone who must get in.
// If there are none, any dropped range may be the last way in.
func (s *strategy) locksOutByNarrowing(ctx context.Context, lost []string, admins []publish.Claim, seen observations) string {
	switch {
	case len(s.required) > 0 && len(lost) == 0:
		return ""
	case len(admins) > 0:
		return withoutAdmin("let in fewer addresses", admins, seen)
	case len(lost) > 0:
		return fmt.Sprintf("no APIScheme keeps an admin endpoint open, so the API's allow-list must keep %s; add that to allowedCIDRBlocks",
			strings.Join(lost, ", "))
	}
	warning.AddWarning(ctx, "", "no APIScheme keeps an admin endpoint open, "+
		"so the API will be reachable only from the listed ranges and the cluster's network")
	return ""
}

// withoutAdmin is "" if an admin endpoint works.
func withoutAdmin(change string, admins []publish.Claim, seen observations) string {
	var broken []string
	for _, claim := range admins {
		if seen[claim.Key].Serving() {
			return ""
		}
		broken = append(broken, fmt.Sprintf("%s: %s", claim.Key, seen[claim.Key].Message))
	}
	return fmt.Sprintf("the API would %s while the admin endpoint is not working (%s); "+
		"wait until its APIScheme is Ready", change, strings.Join(broken, "; "))
}
