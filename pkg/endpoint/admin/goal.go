// Package admin plans an admin endpoint: a Service of type LoadBalancer in
// front of the API, with an allow-list and a name in each of the cluster's zones.
package admin

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/balancer"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Family is the first part of an admin endpoint's key. The second is its DNS label.
const Family = "admin"

// Goal is a wanted admin endpoint, or its absence.
type Goal struct {
	Ranges []string `json:"ranges,omitempty"`
	// Object is the APIScheme's name, for the Service's label.
	Object string `json:"object,omitempty"`

	// RangesOnly leaves all but the allow-list as it is.
	RangesOnly bool `json:"rangesOnly,omitempty"`
	// Down describes a Service that has lost its balancer, or its way to the API. As a goal it is RangesOnly too.
	Down bool `json:"down,omitempty"`

	Absent bool `json:"absent,omitempty"`
	// Successor is the endpoint that must be up before this one goes.
	Successor string `json:"successor,omitempty"`
}

// Name is the DNS label that a valid scheme claims, or "" if it is disabled.
func Name(scheme *v1alpha1.APIScheme) string {
	if spec := scheme.Spec.ManagementAPIServerIngress; spec.Enabled {
		return normalize.Host(spec.DNSName)
	}
	return ""
}

// Claims returns what a valid scheme asks for at the given time, which may be nothing.
func Claims(
	scheme *v1alpha1.APIScheme, facts cluster.Facts, now time.Time,
) (claims []publish.Claim, warnings []string, err error) {
	name := Name(scheme)
	if name == "" {
		return nil, nil, nil
	}
	if why := facts.NoControlPlane(); why != "" {
		return nil, nil, publish.Refusef("an admin endpoint cannot be opened here, because %s; "+
			"set spec.managementAPIServerIngress.enabled to false", why)
	}
	ranges, unusable := balancer.Usable(rangesAt(scheme, now), facts, v1alpha1.Classic)
	if len(unusable) > 0 {
		warnings = append(warnings, fmt.Sprintf("the admin endpoint has no IPv6 address, so %s is left out: remove it",
			exposure.Brief(unusable)))
	}
	if limit := cloud.TraitsOf(facts.Platform).MaxRanges(1); limit > 0 && len(ranges) > limit {
		warnings = append(warnings, fmt.Sprintf("the admin endpoint has %d ranges, "+
			"and the default quota of security group rules fits %d: merge ranges, or raise the quota",
			len(ranges), limit))
	}
	claim := publish.Claim{
		Key: publish.NewKey(Family, name), Goal: publish.NewGoal(Goal{Ranges: ranges, Object: scheme.Name}),
		Scope: v1alpha1.External, Restricted: true,
	}
	expired := sets.New(Expired(scheme, now)...)
	claim.Overdue = slices.ContainsFunc(scheme.Status.Endpoints, func(endpoint v1alpha1.EndpointStatus) bool {
		return expired.HasAny(endpoint.AllowedCIDRBlocks...)
	})
	return []publish.Claim{claim}, warnings, nil
}

// Schedule is whom a scheme lets in from now on, or would if it were enabled.
func Schedule(scheme *v1alpha1.APIScheme, facts cluster.Facts, now time.Time) *exposure.Exposure {
	usable := func(ranges ...string) []string {
		kept, _ := balancer.Usable(normalize.CIDRs(ranges), facts, v1alpha1.Classic)
		return slices.DeleteFunc(kept, func(cidr string) bool { return cidr == exposure.Nobody })
	}
	schedule := &exposure.Exposure{Ranges: usable(scheme.Spec.ManagementAPIServerIngress.AllowedCIDRBlocks...)}
	for _, access := range scheme.Spec.TemporaryAccess {
		if cidr := usable(access.CIDR); len(cidr) > 0 && now.Before(access.Expires.Time) {
			schedule.Grants = append(schedule.Grants, exposure.Grant{Range: cidr[0], Until: access.Expires.Time})
		}
	}
	return schedule
}

// Expired lists the ranges whose temporary access has ended, and that the scheme does not list otherwise.
func Expired(scheme *v1alpha1.APIScheme, now time.Time) []string {
	var granted []string
	for _, access := range scheme.Spec.TemporaryAccess {
		granted = append(granted, access.CIDR)
	}
	current := rangesAt(scheme, now)
	return slices.DeleteFunc(normalize.CIDRs(granted), func(cidr string) bool { return slices.Contains(current, cidr) })
}

// rangesAt is the allow-list and the temporary access that has not yet ended.
func rangesAt(scheme *v1alpha1.APIScheme, now time.Time) []string {
	ranges := slices.Clone(scheme.Spec.ManagementAPIServerIngress.AllowedCIDRBlocks)
	for _, access := range scheme.Spec.TemporaryAccess {
		if now.Before(access.Expires.Time) {
			ranges = append(ranges, access.CIDR)
		}
	}
	return normalize.CIDRs(ranges)
}

// CheckRanges refuses a range that a write adds and that the endpoint's balancer cannot take. Either scheme may be nil.
func CheckRanges(old, updated *v1alpha1.APIScheme, facts cluster.Facts, now time.Time) error {
	unusableIn := func(scheme *v1alpha1.APIScheme) (unusable []string) {
		if scheme != nil {
			_, unusable = balancer.Usable(rangesAt(scheme, now), facts, v1alpha1.Classic)
		}
		return unusable
	}
	return balancer.RefuseUnusable("the admin endpoint", unusableIn(old), unusableIn(updated))
}

// NextExpiry is when the scheme's claim next changes by the clock, if ever.
func NextExpiry(scheme *v1alpha1.APIScheme, now time.Time) time.Time {
	var next time.Time
	for _, access := range scheme.Spec.TemporaryAccess {
		if expires := access.Expires.Time; now.Before(expires) && (next.IsZero() || expires.Before(next)) {
			next = expires
		}
	}
	return next
}

// Released returns the goal of a name that a scheme gives up. Updated is nil if the scheme is deleted.
func Released(old, updated *v1alpha1.APIScheme) map[publish.Key]publish.Goal {
	goal := Goal{Absent: true}
	if updated != nil {
		goal.Successor = Name(updated)
	}
	if name := Name(old); name != "" && name != goal.Successor {
		return map[publish.Key]publish.Goal{publish.NewKey(Family, name): publish.NewGoal(goal)}
	}
	return nil
}
