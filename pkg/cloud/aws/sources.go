package aws

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
)

const (
	// ownGroupsAnnotation gives a balancer security groups whose rules the cloud controller does not keep.
	ownGroupsAnnotation = "service.beta.kubernetes.io/aws-load-balancer-security-groups"
	// extraGroupsAnnotation adds such groups to the controller's own.
	extraGroupsAnnotation = "service.beta.kubernetes.io/aws-load-balancer-extra-security-groups"
	// clientRulePrefix and an NLB's name describe its rules in the nodes' security groups.
	clientRulePrefix = "kubernetes.io/rule/nlb/client="
)

// inboundRule lets one source in over TCP.
type inboundRule struct {
	group, source, description string
	fromPort, toPort           int32
}

func (r inboundRule) covers(port int32) bool { return r.fromPort <= port && port <= r.toPort }

func (b *serviceBalancer) Sources(ctx context.Context) (cloud.Sources, error) {
	if len(b.found.SecurityGroups) == 0 {
		return b.nodeSources(ctx)
	}
	rules, err := b.provider.network.inboundRules(ctx, filter("group-id", b.found.SecurityGroups...))
	if err != nil {
		return cloud.Sources{}, err
	}
	annotations := b.service.Annotations
	own, extra := annotations[ownGroupsAnnotation] != "", commaSeparated(annotations[extraGroupsAnnotation])
	sources := sourcesOf(rules, b.service.Ports, func(rule inboundRule) bool {
		return !own && !slices.Contains(extra, rule.group)
	})
	if own {
		sources.Listed = nil
	}
	return sources, nil
}

// nodeSources reads the allow-list of an NLB without security groups. It keeps its
// clients' addresses, so the cloud controller lets them in at the nodes' ports.
func (b *serviceBalancer) nodeSources(ctx context.Context) (cloud.Sources, error) {
	clusterTag := "kubernetes.io/cluster/" + cmp.Or(b.provider.facts.InfraName, "*")
	rules, err := b.provider.network.inboundRules(ctx, filter("vpc-id", b.found.VPC), filter("tag-key", clusterTag))
	if err != nil {
		return cloud.Sources{}, err
	}
	isListed := func(rule inboundRule) bool { return rule.description == clientRulePrefix+b.name }
	nodePorts, nodeGroups := map[int32]bool{}, map[string]bool{}
	for _, rule := range rules {
		if isListed(rule) {
			nodePorts[rule.fromPort], nodeGroups[rule.group] = true, true
		}
	}
	rules = slices.DeleteFunc(rules, func(rule inboundRule) bool { return !nodeGroups[rule.group] })
	sources := sourcesOf(rules, slices.Sorted(maps.Keys(nodePorts)), isListed)
	// A port without a rule lets nobody in.
	for len(sources.Listed) < len(b.service.Ports) {
		sources.Listed = append(sources.Listed, nil)
	}
	return sources, nil
}

func sourcesOf(rules []inboundRule, ports []int32, isListed func(inboundRule) bool) cloud.Sources {
	sources := cloud.Sources{Listed: make([][]string, len(ports)), Others: map[string][]string{}}
	for i, port := range ports {
		for _, rule := range rules {
			switch name := "the security group " + rule.group; {
			case !rule.covers(port):
			case isListed(rule):
				sources.Listed[i] = append(sources.Listed[i], rule.source)
			default:
				sources.Others[name] = append(sources.Others[name], rule.source)
			}
		}
	}
	return sources
}

func filter(name string, values ...string) ec2types.Filter {
	return ec2types.Filter{Name: &name, Values: values}
}

func commaSeparated(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}

// inboundRules lists the TCP rules of the security groups that match. Those that let in another group are left out.
func (n network) inboundRules(ctx context.Context, filters ...ec2types.Filter) ([]inboundRule, error) {
	groups, err := n.securityGroups(ctx, filters...)
	return rulesOf(groups), err
}

func rulesOf(groups []ec2types.SecurityGroup) (rules []inboundRule) {
	for _, group := range groups {
		for _, permission := range group.IpPermissions {
			rules = append(rules, rulesIn(aws.ToString(group.GroupId), permission)...)
		}
	}
	return rules
}

func rulesIn(group string, permission ec2types.IpPermission) []inboundRule {
	rule := inboundRule{group: group, fromPort: aws.ToInt32(permission.FromPort), toPort: aws.ToInt32(permission.ToPort)}
	switch aws.ToString(permission.IpProtocol) {
	case "tcp", "6":
	case "-1":
		rule.fromPort, rule.toPort = 0, math.MaxUint16
	default:
		return nil
	}
	var rules []inboundRule
	add := func(source, description *string) {
		rule.source, rule.description = aws.ToString(source), aws.ToString(description)
		rules = append(rules, rule)
	}
	for _, source := range permission.IpRanges {
		add(source.CidrIp, source.Description)
	}
	for _, source := range permission.Ipv6Ranges {
		add(source.CidrIpv6, source.Description)
	}
	for _, source := range permission.PrefixListIds {
		add(source.PrefixListId, source.Description)
	}
	return rules
}
