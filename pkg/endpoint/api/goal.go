// Package api plans the cluster's API endpoint, api.<domain>.
package api

import (
	"k8s.io/utils/ptr"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/balancer"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Family has one member, so it is also the endpoint's key.
const Family = "api"

// Goal is the wanted exposure of the API.
type Goal struct {
	Scope v1alpha1.Listening `json:"scope"`
	// Ranges is the allow-list, or nil for everyone. While the API is private it only counts for the guards.
	Ranges *[]string `json:"ranges,omitempty"`
	// Lockdown closes it in spite of deletion protection.
	Lockdown bool `json:"lockdown,omitempty"`
}

func newGoal(scope v1alpha1.Listening, ranges []string) Goal {
	if ranges == nil {
		return Goal{Scope: scope}
	}
	return Goal{Scope: scope, Ranges: &ranges}
}

// parse takes an empty or unreadable goal for the zero one.
func parse(goal publish.Goal) Goal {
	parsed, _ := publish.ParseGoal[Goal](goal)
	return parsed
}

func (g Goal) list() []string { return ptr.Deref(g.Ranges, nil) }

func (g Goal) isRestricted() bool { return g.Scope == v1alpha1.External && g.Ranges != nil }

// Claim returns the claim that asks for a scope.
func Claim(scope v1alpha1.Listening) publish.Claim {
	return publish.Claim{Key: Family, Goal: publish.NewGoal(Goal{Scope: scope}), Scope: scope}
}

// Claims returns what a valid strategy asks of the API endpoint, which may be nothing.
func Claims(strategy *v1alpha1.PublishingStrategy, facts cluster.Facts) ([]publish.Claim, error) {
	scope, stated := normalize.Listening(strategy.Spec.DefaultAPIServerIngress.Listening)
	if !stated {
		return nil, nil
	}
	if why := facts.NoControlPlane(); why != "" {
		return nil, publish.RefuseForf(v1alpha1.CauseNoControlPlane,
			"the API endpoint cannot be managed here, because %s; remove spec.defaultAPIServerIngress.listening", why)
	}
	ranges := normalize.CIDRs(ptr.Deref(strategy.Spec.DefaultAPIServerIngress.AllowedCIDRBlocks, nil))
	if _, ipv6 := balancer.Usable(ranges, facts, v1alpha1.NLB); len(ipv6) > 0 {
		return nil, publish.Refusef("the API has no IPv6 address; remove %s from spec.defaultAPIServerIngress.allowedCIDRBlocks",
			exposure.Brief(ipv6))
	}
	if traits := cloud.TraitsOf(facts.Platform); !traits.FitsAPI(ranges) {
		return nil, publish.Refusef("spec.defaultAPIServerIngress.allowedCIDRBlocks has %d ranges, "+
			"and this cloud takes %d of each address family; merge or drop some", len(ranges), traits.RulesPerBalancer)
	}
	goal := newGoal(scope, ranges)
	return []publish.Claim{{Key: Family, Goal: publish.NewGoal(goal), Scope: scope, Restricted: goal.isRestricted()}}, nil
}
