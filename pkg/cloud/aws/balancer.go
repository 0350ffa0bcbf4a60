package aws

import (
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"golang.org/x/sync/errgroup"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
)

// balancer is a Network Load Balancer.
type balancer struct {
	ARN            string               `json:"arn"`
	Created        time.Time            `json:"created"`
	Target         cloud.Target         `json:"target"`
	VPC            string               `json:"vpc"`
	Zones          map[string]placement `json:"zones"`
	SecurityGroups []string             `json:"securityGroups,omitempty"`
	State          string               `json:"state"`
	// TargetGroup is where its API listener forwards to, or "" if it has no such listener.
	TargetGroup string `json:"targetGroup,omitempty"`
}

// placement is where a balancer sits in one availability zone.
type placement struct {
	Subnet    string `json:"subnet"`
	ElasticIP string `json:"elasticIP,omitempty"`
}

func newBalancer(described elbtypes.LoadBalancer) *balancer {
	b := &balancer{
		ARN: aws.ToString(described.LoadBalancerArn), Created: aws.ToTime(described.CreatedTime), VPC: aws.ToString(described.VpcId),
		SecurityGroups: described.SecurityGroups, Zones: map[string]placement{},
		Target: cloud.Target{
			Address:   cloud.NormalizeHost(aws.ToString(described.DNSName)),
			AliasZone: aws.ToString(described.CanonicalHostedZoneId),
			DualStack: described.IpAddressType == elbtypes.IpAddressTypeDualstack,
		},
	}
	if described.State != nil {
		b.State = string(described.State.Code)
	}
	for _, zone := range described.AvailabilityZones {
		place := placement{Subnet: aws.ToString(zone.SubnetId)}
		if len(zone.LoadBalancerAddresses) > 0 {
			place.ElasticIP = aws.ToString(zone.LoadBalancerAddresses[0].AllocationId)
		}
		b.Zones[aws.ToString(zone.ZoneName)] = place
	}
	return b
}

func (b *balancer) is(other *balancer) bool {
	return b != nil && other != nil && b.ARN == other.ARN &&
		b.Created.Truncate(time.Second).Equal(other.Created.Truncate(time.Second))
}

func (b *balancer) active() bool { return strings.HasPrefix(b.State, "active") }

func (b *balancer) failed() bool { return b.State == string(elbtypes.LoadBalancerStateEnumFailed) }

// unusable reports whether the balancer can never meet a design.
// One that was made without security groups cannot get any.
func (b *balancer) unusable(design *blueprint) bool {
	return b.failed() || len(b.SecurityGroups) == 0 && len(design.SecurityGroups) > 0
}

// findBalancer returns nil if there is none of that name.
func (p *provider) findBalancer(ctx context.Context, name string) (*balancer, error) {
	reply, err := call(ctx, elbAction+"DescribeLoadBalancers", p.elb.DescribeLoadBalancers,
		&elb.DescribeLoadBalancersInput{Names: []string{name}})
	if err != nil || len(reply.LoadBalancers) == 0 {
		return nil, ignore(err, cloud.NotFound)
	}
	return newBalancer(reply.LoadBalancers[0]), nil
}

// findAPIBalancers returns nil for one that does not exist. If both are expected, it first asks for them
// together, which spares the account's rate limit a call, and fails as a whole if either is missing.
func (p *provider) findAPIBalancers(ctx context.Context, expectBoth bool) (internal, public *balancer, err error) {
	if expectBoth {
		reply, err := call(ctx, elbAction+"DescribeLoadBalancers", p.elb.DescribeLoadBalancers,
			&elb.DescribeLoadBalancersInput{Names: []string{p.publicName(), p.internalName()}})
		if ignore(err, cloud.NotFound) != nil {
			return nil, nil, err
		}
		if err == nil {
			internal, public = balancerNamed(reply, p.internalName()), balancerNamed(reply, p.publicName())
		}
	}
	var reads errgroup.Group
	if internal == nil {
		reads.Go(func() (err error) { internal, err = p.findBalancer(ctx, p.internalName()); return err })
	}
	if public == nil {
		reads.Go(func() (err error) { public, err = p.findBalancer(ctx, p.publicName()); return err })
	}
	err = reads.Wait()
	return internal, public, err
}

func balancerNamed(reply *elb.DescribeLoadBalancersOutput, name string) *balancer {
	for _, described := range reply.LoadBalancers {
		if aws.ToString(described.LoadBalancerName) == name {
			return newBalancer(described)
		}
	}
	return nil
}

func (p *provider) tagsOf(ctx context.Context, arns ...string) (map[string]map[string]string, error) {
	reply, err := call(ctx, elbAction+"DescribeTags", p.elb.DescribeTags, &elb.DescribeTagsInput{ResourceArns: arns})
	if err != nil {
		return nil, err
	}
	byARN := map[string]map[string]string{}
	for _, resource := range reply.TagDescriptions {
		tags := map[string]string{}
		for _, tag := range resource.Tags {
			// Only AWS may set its own tags.
			if key := aws.ToString(tag.Key); !strings.HasPrefix(key, "aws:") {
				tags[key] = aws.ToString(tag.Value)
			}
		}
		byARN[aws.ToString(resource.ResourceArn)] = tags
	}
	return byARN, nil
}

// attributesOf leaves out what is off or empty, as it is on a new balancer.
func (p *provider) attributesOf(ctx context.Context, arn string) (map[string]string, error) {
	reply, err := call(ctx, elbAction+"DescribeLoadBalancerAttributes", p.elb.DescribeLoadBalancerAttributes,
		&elb.DescribeLoadBalancerAttributesInput{LoadBalancerArn: &arn})
	if err != nil {
		return nil, err
	}
	attributes := map[string]string{}
	for _, attribute := range reply.Attributes {
		if value := aws.ToString(attribute.Value); value != "" && value != "false" {
			attributes[aws.ToString(attribute.Key)] = value
		}
	}
	return attributes, nil
}

// findGroup returns the first target group for the API's port that the query matches, or nil.
func (p *provider) findGroup(ctx context.Context, query elb.DescribeTargetGroupsInput) (*elbtypes.TargetGroup, error) {
	reply, err := call(ctx, elbAction+"DescribeTargetGroups", p.elb.DescribeTargetGroups, &query)
	if err != nil {
		return nil, ignore(err, cloud.NotFound)
	}
	for _, group := range reply.TargetGroups {
		if aws.ToInt32(group.Port) == apiPort {
			return &group, nil
		}
	}
	return nil, nil
}

func ignore(err error, fault cloud.Fault) error {
	if cloud.Is(err, fault) {
		return nil
	}
	return err
}
