// Package exposure measures who can reach an endpoint. It is one value with one comparison, and does no I/O.
package exposure

import (
	"fmt"
	"slices"
	"time"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// Exposure is who can reach an endpoint, now and later. The zero value is no endpoint.
type Exposure struct {
	// Scope is empty while there is no endpoint. Ranges and Grants are then dormant.
	Scope v1alpha1.Listening
	// Ranges are let in for good. An empty list is nobody.
	Ranges []string
	Grants []Grant
	// Routes is nil unless the endpoint is a router.
	Routes *Routes
}

// Grant lets a range in until a time.
type Grant struct {
	Range string
	Until time.Time
}

// Widenings says what goal admits that baseline does not. Nothing means that it is within the baseline.
func Widenings(baseline, goal Exposure) []string {
	isNew := baseline.Scope == "" && goal.Scope != ""
	switch {
	case isNew && goal.Scope == v1alpha1.Internal:
		return nil // A new router inside the cluster's network opens nothing to anyone outside it.
	case isNew && goal.Routes != nil:
		return []string{"it would be a new public router"}
	case isNew:
		return []string{"it would let in " + Brief(goal.admittedNow())}
	}
	var reasons []string
	if goal.Scope == v1alpha1.External && baseline.Scope == v1alpha1.Internal {
		reasons = append(reasons, "it would become public")
	}
	reasons = append(reasons, widerRanges(baseline, goal)...)
	if baseline.Routes != nil && goal.Routes != nil {
		reasons = append(reasons, widerRoutes(*baseline.Routes, *goal.Routes)...)
	}
	return reasons
}

func widerRanges(baseline, goal Exposure) []string {
	added := Outside(goal.admittedNow(), baseline.admittedNow())
	prolonged := Outside(goal.Ranges, baseline.Ranges)
	for _, grant := range goal.Grants {
		// Being listed today is not enough: the grant would outlast the list's next change.
		if !normalize.Covers(baseline.grantedUntil(grant.Until), []string{grant.Range}) {
			prolonged = append(prolonged, grant.Range)
		}
	}
	prolonged = slices.DeleteFunc(prolonged, func(cidr string) bool { return slices.Contains(added, cidr) })
	var reasons []string
	if len(added) > 0 {
		reasons = append(reasons, "it would let in "+Brief(added))
	}
	if len(prolonged) > 0 {
		reasons = append(reasons, fmt.Sprintf("it would let in %s for longer", Brief(prolonged)))
	}
	return reasons
}

func (e Exposure) admittedNow() []string { return slices.Concat(e.Ranges, e.grantedUntil(time.Time{})) }

// grantedUntil lists the ranges whose grants last at least until then.
func (e Exposure) grantedUntil(until time.Time) []string {
	var ranges []string
	for _, grant := range e.Grants {
		if !grant.Until.Before(until) {
			ranges = append(ranges, grant.Range)
		}
	}
	return ranges
}

// Intersect is what both admit. It keeps the grants of e, as far as the other lets their ranges in now.
func (e Exposure) Intersect(other Exposure) Exposure {
	if e.Scope == "" || other.Scope == "" {
		return Exposure{}
	}
	both := Exposure{Scope: v1alpha1.Internal, Ranges: IntersectRanges(e.Ranges, other.admittedNow()), Routes: e.Routes}
	if e.Scope == v1alpha1.External && other.Scope == v1alpha1.External {
		both.Scope = v1alpha1.External
	}
	for _, grant := range e.Grants {
		for _, cidr := range IntersectRanges([]string{grant.Range}, other.admittedNow()) {
			both.Grants = append(both.Grants, Grant{Range: cidr, Until: grant.Until})
		}
	}
	if e.Routes != nil && other.Routes != nil {
		selector := intersectSelectors(e.Routes.Selector, other.Routes.Selector)
		both.Routes = &Routes{Controller: e.Routes.Controller, Selector: selector}
	}
	return both
}
