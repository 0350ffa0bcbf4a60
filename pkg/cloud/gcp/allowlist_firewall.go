package gcp

import (
	"context"
	"net/netip"

	"go4.org/netipx"
	"google.golang.org/api/compute/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// rangesPerFirewallRule is GCP's limit.
const rangesPerFirewallRule = 5000

// apiFirewall is the filter of the regional layout, whose balancer passes packets on unchanged. It is one rule, ahead
// of all others, that denies everyone who is not listed. An allow rule there would override the owner's own limits.
type apiFirewall struct {
	*firewall
	frontend *frontend
}

func (a *apiBalancers) observeAPIFirewall(ctx context.Context) (filter, error) {
	f, err := a.observeFirewall(ctx, a.facts.InfraName+"-api", &a.listMemory.FirewallMemory, a.dirty)
	if err != nil {
		return nil, err
	}
	return apiFirewall{f, a.pool}, f.unreadable
}

// address is "" until one is reserved.
func (f apiFirewall) address() string {
	switch {
	case f.frontend.rule != nil:
		return f.frontend.rule.IPAddress
	case f.frontend.address != nil:
		return f.frontend.address.Address
	}
	return ""
}

func (f apiFirewall) denying(sources []string) *compute.Firewall {
	rule := f.denyRule(f.address())
	rule.SourceRanges, rule.Priority, rule.ForceSendFields = sources, 0, []string{"Priority"}
	return rule
}

// everyoneBut lists all IPv4 addresses outside the ranges. Like an allow-list, it says none with exposure.Nobody.
func everyoneBut(ranges []string) []string {
	var builder netipx.IPSetBuilder
	builder.AddPrefix(netip.MustParsePrefix(everyone))
	for _, cidr := range ranges {
		if prefix, err := normalize.CIDR(cidr); err == nil && cidr != exposure.Nobody {
			builder.RemovePrefix(prefix)
		}
	}
	set, _ := builder.IPSet() // It fails only for invalid prefixes.
	var rest []string
	for _, prefix := range set.Prefixes() {
		rest = append(rest, prefix.String())
	}
	return exposure.ToAllowList(rest)
}

func (f apiFirewall) admitted() cloud.Sources {
	found := f.rules.named(f.denyName)
	if found == nil || !sameRule(found, f.denying(found.SourceRanges)) {
		return cloud.Sources{}
	}
	return cloud.Sources{Listed: [][]string{everyoneBut(sourcesOf(found))}}
}

func (f apiFirewall) exists() bool { return f.Operation != "" || f.rules.named(f.denyName) != nil }

func (f apiFirewall) check(ctx context.Context) error {
	return f.provider.checkGranted(ctx, f.rules.project, append([]string{"compute.firewalls.delete"}, firewallPermissions...))
}

func (f apiFirewall) planRestrict(plan *publish.Plan, ranges []string) error {
	wanted := f.denying(everyoneBut(ranges))
	switch cause := f.Forbidden(); {
	case cause != nil:
		return publish.Refusef("%v", cause)
	case len(wanted.SourceRanges) > rangesPerFirewallRule:
		return publish.Refusef("it takes %d ranges to deny everyone else, and a firewall rule holds %d; merge or drop some of allowedCIDRBlocks",
			len(wanted.SourceRanges), rangesPerFirewallRule)
	case f.Operation != "":
		plan.Add(f.waiting().BeforeCommit())
	}
	if f.address() == "" {
		return nil
	}
	if !sameRule(f.rules.named(f.denyName), wanted) {
		plan.Add(f.writing(wanted).BeforeCommit())
		f.warnOfOtherRules(plan, ranges)
	}
	return nil
}

func (f apiFirewall) warnOfOtherRules(plan *publish.Plan, ranges []string) {
	var allowed []string
	for _, rule := range f.rules.applyingTo(f.address(), nil) {
		if allows(rule, guardedPort) {
			allowed = append(allowed, sourcesOf(rule)...)
		}
	}
	if shut := exposure.Outside(exposure.FromAllowList(ranges), allowed); len(shut) > 0 {
		plan.Warnf("%s is listed, but no firewall rule lets it reach port %d on the masters", exposure.Brief(shut), guardedPort)
	}
}

func (f apiFirewall) planLift(plan *publish.Plan) { f.planDelete(plan, f.denyName) }

func (f apiFirewall) planCleanUp(plan *publish.Plan, ranges []string) {
	if ranges == nil && !plan.Has(deleteRuleID+"/"+f.denyName) {
		f.planLift(plan)
	}
}
