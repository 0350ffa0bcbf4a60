package gcp

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/api/compute/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
)

const everyone = "0.0.0.0/0"

// googleRanges are those of health checks and front ends, from which no client can send.
var googleRanges = []string{"35.191.0.0/16", "130.211.0.0/22", "209.85.152.0/22", "209.85.204.0/22"}

var projectInLink = regexp.MustCompile(`projects/([^/]+)/`)

// firewallRules are the rules of the project that holds the cluster's network.
type firewallRules struct {
	// network is "" if the cluster has no internal API balancer to show it.
	project, network, infra string
	all                     []*compute.Firewall
}

// findNetwork takes the network from the internal API balancer: the Infrastructure does not name it.
func (p *provider) findNetwork(ctx context.Context) (project, network string, err error) {
	if known := p.network.Load(); known != nil {
		network = *known
	} else if p.facts.NoControlPlane() == "" {
		rule, err := p.regional.findRule(ctx, p.facts.InfraName+"-api-internal")
		if err != nil {
			return "", "", err
		}
		if rule != nil {
			network = rule.Network
			p.network.Store(&network)
		}
	}
	if match := projectInLink.FindStringSubmatch(network); match != nil {
		return match[1], network, nil
	}
	return p.status.ProjectID, network, nil
}

func (p *provider) readFirewall(ctx context.Context) (rules firewallRules, err error) {
	rules.infra = p.facts.InfraName
	if rules.project, rules.network, err = p.findNetwork(ctx); err != nil {
		return rules, err
	}
	for page, more := "", true; more; more = page != "" {
		list, err := call(ctx, "compute.firewalls.list", func(ctx context.Context) (*compute.FirewallList, error) {
			return p.services.listFirewalls(ctx, rules.project, page)
		})
		if err != nil {
			return rules, err
		}
		rules.all, page = append(rules.all, list.Items...), list.NextPageToken
	}
	return rules, nil
}

func (f firewallRules) named(name string) *compute.Firewall {
	if i := slices.IndexFunc(f.all, func(rule *compute.Firewall) bool { return rule.Name == name }); i >= 0 {
		return f.all[i]
	}
	return nil
}

// sources works out who gets to a balancer. OwnRule names an allow rule of ours that also follows its list.
// A deny rule counts only if it is for everyone, so the answer may name too many, and never too few.
func (f firewallRules) sources(service cloud.ServiceBalancer, ownRule string) cloud.Sources {
	controllersRule := "k8s-fw-" + service.Name
	applying := f.applyingTo(service.Address, f.named(controllersRule))
	sources := cloud.Sources{Listed: make([][]string, len(service.Ports)), Others: map[string][]string{}}
	for i, port := range service.Ports {
		for _, rule := range applying {
			stops := func(deny *compute.Firewall) bool { return outranks(deny, rule, port) }
			stopsEverywhere := func(deny *compute.Firewall) bool { return stops(deny) && coversTargets(deny, rule) }
			switch name, ranges := "the firewall rule "+rule.Name, sourcesOf(rule); {
			case !allows(rule, port):
			case rule.Name == controllersRule || rule.Name == ownRule:
				// A listed client that only some nodes admit is not counted as let in.
				if !slices.ContainsFunc(applying, stops) {
					sources.Listed[i] = append(sources.Listed[i], ranges...)
				}
			case !slices.ContainsFunc(applying, stopsEverywhere) && !normalize.Covers(googleRanges, ranges):
				sources.Others[name] = append(sources.Others[name], ranges...)
			}
		}
	}
	return sources
}

// outranks reports whether a rule denies everyone ahead of an allow rule. A lower number wins, and a deny wins a tie.
func outranks(deny, allow *compute.Firewall, port int32) bool {
	return denies(deny, port) && deny.Priority <= allow.Priority && normalize.Covers(sourcesOf(deny), []string{everyone})
}

// coversTargets reports whether a deny rule is on every instance that an allow rule is on.
func coversTargets(deny, allow *compute.Firewall) bool {
	return len(deny.TargetTags) == 0 || len(allow.TargetTags) > 0 && sets.New(deny.TargetTags...).HasAll(allow.TargetTags...)
}

// applyingTo lists the rules that judge packets to an address on the cluster's nodes.
func (f firewallRules) applyingTo(address string, controllersRule *compute.Firewall) []*compute.Firewall {
	network, nodeTags := f.network, []string(nil)
	if controllersRule != nil {
		network, nodeTags = controllersRule.Network, controllersRule.TargetTags
	}
	isNodeTag := func(tag string) bool { return slices.Contains(nodeTags, tag) || strings.HasPrefix(tag, f.infra+"-") }
	return slices.DeleteFunc(slices.Clone(f.all), func(rule *compute.Firewall) bool {
		inForce := !rule.Disabled && rule.Direction != "EGRESS" && rule.Network == network
		toAddress := len(rule.DestinationRanges) == 0 || normalize.Covers(rule.DestinationRanges, []string{address})
		// The nodes' service accounts are not known, so such a rule is taken at its worst.
		onNodes := slices.ContainsFunc(rule.TargetTags, isNodeTag) ||
			len(rule.TargetTags) == 0 && (len(rule.TargetServiceAccounts) == 0 || len(rule.Allowed) > 0)
		return !inForce || !toAddress || !onNodes
	})
}

// sourcesOf reads a rule with no source of any kind as GCP does.
func sourcesOf(rule *compute.Firewall) []string {
	if len(rule.SourceRanges)+len(rule.SourceTags)+len(rule.SourceServiceAccounts) == 0 {
		return []string{everyone}
	}
	return rule.SourceRanges
}

func allows(rule *compute.Firewall, port int32) bool {
	return slices.ContainsFunc(rule.Allowed, func(a *compute.FirewallAllowed) bool {
		return coversTCP(a.IPProtocol, a.Ports, port)
	})
}

func denies(rule *compute.Firewall, port int32) bool {
	return slices.ContainsFunc(rule.Denied, func(d *compute.FirewallDenied) bool {
		return coversTCP(d.IPProtocol, d.Ports, port)
	})
}

func coversTCP(protocol string, portRanges []string, port int32) bool {
	if !slices.Contains([]string{"tcp", "6", "all"}, strings.ToLower(protocol)) {
		return false
	}
	return len(portRanges) == 0 || slices.ContainsFunc(portRanges, func(text string) bool {
		first, last, isRange := strings.Cut(text, "-")
		if !isRange {
			last = first
		}
		from, _ := strconv.Atoi(first)
		to, _ := strconv.Atoi(last)
		return from <= int(port) && int(port) <= to
	})
}
