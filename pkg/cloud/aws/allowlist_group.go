package aws

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	netutils "k8s.io/utils/net"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

const groupNotFound = "InvalidGroup.NotFound"

// listGroup is the security group that holds the API's allow-list.
type listGroup struct {
	id string
	// ranges are let in to the API's port.
	ranges []string
	// foreign are all other rules, which someone else has added.
	foreign []ec2types.IpPermission
}

func newListGroup(described ec2types.SecurityGroup) *listGroup {
	g := &listGroup{id: aws.ToString(described.GroupId)}
	for _, rule := range described.IpPermissions {
		apiPortOnly := aws.ToInt32(rule.FromPort) == apiPort && aws.ToInt32(rule.ToPort) == apiPort
		if aws.ToString(rule.IpProtocol) == "tcp" && apiPortOnly {
			for _, source := range rule.IpRanges {
				g.ranges = append(g.ranges, aws.ToString(source.CidrIp))
			}
			for _, source := range rule.Ipv6Ranges {
				g.ranges = append(g.ranges, aws.ToString(source.CidrIpv6))
			}
			rule.IpRanges, rule.Ipv6Ranges = nil, nil
		}
		if len(rule.IpRanges)+len(rule.Ipv6Ranges)+len(rule.PrefixListIds)+len(rule.UserIdGroupPairs) > 0 {
			g.foreign = append(g.foreign, rule)
		}
	}
	return g
}

func (g *listGroup) foreignRules() []inboundRule {
	return rulesOf([]ec2types.SecurityGroup{{GroupId: &g.id, IpPermissions: g.foreign}})
}

func apiPermissions(ranges []string) []ec2types.IpPermission {
	if len(ranges) == 0 {
		return nil
	}
	rule := ec2types.IpPermission{IpProtocol: aws.String("tcp"), FromPort: aws.Int32(apiPort), ToPort: aws.Int32(apiPort)}
	for _, cidr := range ranges {
		if netutils.IsIPv6CIDRString(cidr) {
			rule.Ipv6Ranges = append(rule.Ipv6Ranges, ec2types.Ipv6Range{CidrIpv6: &cidr})
		} else {
			rule.IpRanges = append(rule.IpRanges, ec2types.IpRange{CidrIp: &cidr})
		}
	}
	return []ec2types.IpPermission{rule}
}

func (a *apiBalancers) readListGroup(ctx context.Context) error {
	began := time.Now()
	found, err := a.network.securityGroups(ctx, filter("vpc-id", a.internal.VPC), filter("group-name", a.listGroupName()))
	if err != nil {
		return err
	}
	a.listGroup, a.besides, a.readAt = nil, nil, began
	if len(found) > 0 {
		isOwned := func(tag ec2types.Tag) bool {
			return aws.ToString(tag.Key) == a.clusterTag() && aws.ToString(tag.Value) == "owned"
		}
		if slices.ContainsFunc(found[0].Tags, isOwned) {
			a.listGroup = newListGroup(found[0])
			kept := a.memory.Restriction
			if kept != nil && kept.Edited != nil && began.Sub(kept.Edited.At) < publish.SettleTime {
				a.listGroup.ranges = slices.Clone(kept.Edited.Ranges)
			}
		} else if a.wanted != nil {
			return publish.Refusef("the security group %s is not this cluster's, so it is left alone; delete it, or tag it %s=owned",
				a.listGroupName(), a.clusterTag())
		}
	}
	if a.isRestricted() && len(a.public.SecurityGroups) > 1 {
		others := without(a.public.SecurityGroups, []string{a.listGroup.id})
		if a.besides, err = a.network.inboundRules(ctx, filter("group-id", others...)); err != nil {
			return err
		}
	}
	a.listUnread, a.listLagging = false, false
	return nil
}

// newListGroupInput has the cluster's tag, by which the installer finds what to destroy.
func (a *apiBalancers) newListGroupInput() *ec2.CreateSecurityGroupInput {
	tags := map[string]string{}
	for _, tag := range a.status.ResourceTags {
		tags[tag.Key] = tag.Value
	}
	tags["Name"], tags["red-hat-managed"], tags[a.clusterTag()] = a.listGroupName(), "true", "owned"
	tagging := ec2types.TagSpecification{ResourceType: ec2types.ResourceTypeSecurityGroup}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		tagging.Tags = append(tagging.Tags, ec2types.Tag{Key: &key, Value: aws.String(tags[key])})
	}
	return &ec2.CreateSecurityGroupInput{
		GroupName: aws.String(a.listGroupName()), VpcId: &a.internal.VPC, TagSpecifications: []ec2types.TagSpecification{tagging},
		Description: aws.String("Allow-list of the public API. Managed by cloud-ingress-apiserver."),
	}
}

func (a *apiBalancers) createListGroup(ctx context.Context) error {
	if err := a.checkMayAttach(ctx); err != nil {
		return err
	}
	reply, err := call(ctx, ec2Action+"CreateSecurityGroup", a.network.createSecurityGroup, a.newListGroupInput())
	switch {
	case err == nil:
		a.listGroup = &listGroup{id: aws.ToString(reply.GroupId)}
	case !cloud.HasCode(err, "InvalidGroup.Duplicate"): // An attempt whose reply was lost has made it.
		return err
	}
	a.memory.Restriction = &restrictionMemory{Created: time.Now()}
	a.save()
	return nil
}

func (a *apiBalancers) authorize(ctx context.Context, ranges []string) error {
	_, err := call(ctx, ec2Action+"AuthorizeSecurityGroupIngress", a.network.authorizeIngress,
		&ec2.AuthorizeSecurityGroupIngressInput{GroupId: &a.listGroup.id, IpPermissions: apiPermissions(ranges)})
	if err == nil {
		a.listGroup.ranges = append(a.listGroup.ranges, ranges...)
	}
	return a.endEdit(err, "InvalidPermission.Duplicate")
}

func (a *apiBalancers) revoke(ctx context.Context, ranges []string) error {
	reply, err := call(ctx, ec2Action+"RevokeSecurityGroupIngress", a.network.revokeIngress,
		&ec2.RevokeSecurityGroupIngressInput{GroupId: &a.listGroup.id, IpPermissions: slices.Concat(apiPermissions(ranges), a.listGroup.foreign)})
	if err == nil {
		a.listGroup.ranges, a.listGroup.foreign = without(a.listGroup.ranges, ranges), nil
		// In a default VPC, a rule that does not match is no error.
		a.listLagging = len(reply.UnknownIpPermissions) > 0
	}
	return a.endEdit(err, "InvalidPermission.NotFound")
}

// endEdit has the group read again if it is not as we thought. A change of rules is all or nothing, and not idempotent.
func (a *apiBalancers) endEdit(err error, contradiction string) error {
	defer a.save()
	a.memory.Restriction.Edited = nil
	if err == nil && !a.listLagging {
		a.memory.Restriction.Edited = &edit{Ranges: slices.Clone(a.listGroup.ranges), At: time.Now()}
	}
	if cloud.HasCode(err, contradiction) || cloud.HasCode(err, groupNotFound) {
		a.listLagging = true
		return nil
	}
	return err
}

func (a *apiBalancers) deleteListGroup(ctx context.Context) error {
	defer a.save()
	kept := a.memory.Restriction
	_, err := call(ctx, ec2Action+"DeleteSecurityGroup", a.network.deleteSecurityGroup,
		&ec2.DeleteSecurityGroupInput{GroupId: &a.listGroup.id})
	switch {
	case cloud.HasCode(err, "DependencyViolation"):
		// A deleted balancer's network interfaces outlive it.
		kept.InUseAt = time.Now()
		if kept.InUseSince.IsZero() {
			kept.InUseSince = kept.InUseAt
		}
	case err == nil || cloud.HasCode(err, groupNotFound):
		a.listGroup, *kept = nil, restrictionMemory{Attached: kept.Attached}
	default:
		return err
	}
	return nil
}
