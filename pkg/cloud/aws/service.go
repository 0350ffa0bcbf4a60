package aws

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	configv1 "github.com/openshift/api/config/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
)

// serviceBalancer is the Classic or Network Load Balancer of a Service.
type serviceBalancer struct {
	provider *provider
	service  cloud.ServiceBalancer
	name     string
	found    *balancer
}

func (p *provider) FindBalancer(ctx context.Context, service cloud.ServiceBalancer) (*cloud.Target, error) {
	found, err := p.InspectBalancer(ctx, service)
	if found == nil {
		return nil, err
	}
	return new(found.Target()), nil
}

func (p *provider) InspectBalancer(ctx context.Context, service cloud.ServiceBalancer) (cloud.Balancer, error) {
	find := p.findClassic
	if isNLB(service) {
		find = p.findBalancer
	}
	for _, name := range namesOf(service) {
		found, err := find(ctx, name)
		if err != nil {
			return nil, err
		}
		if found != nil && found.Target.Address == cloud.NormalizeHost(service.Address) {
			return &serviceBalancer{provider: p, service: service, name: name, found: found}, nil
		}
	}
	return nil, nil
}

func isNLB(service cloud.ServiceBalancer) bool {
	return cloud.TraitsOf(configv1.AWSPlatformType).Type(service.Annotations) == v1alpha1.NLB
}

// namesOf gives the cloud controller's name for a balancer or, if another controller made it,
// what its host name suggests.
func namesOf(service cloud.ServiceBalancer) []string {
	label, _, _ := strings.Cut(strings.TrimPrefix(service.Address, "internal-"), ".")
	if strings.HasPrefix(label, service.Name) {
		return []string{service.Name}
	}
	names := []string{service.Name}
	if end := strings.LastIndex(label, "-"); end > 0 && end <= 32 {
		names = append(names, label[:end])
	}
	if len(label) <= 32 {
		names = append(names, label)
	}
	return names
}

func (p *provider) findClassic(ctx context.Context, name string) (*balancer, error) {
	reply, err := call(ctx, elbAction+"DescribeLoadBalancers", p.classic.DescribeLoadBalancers,
		&classic.DescribeLoadBalancersInput{LoadBalancerNames: []string{name}})
	if err != nil || len(reply.LoadBalancerDescriptions) == 0 {
		return nil, ignore(err, cloud.NotFound)
	}
	found := reply.LoadBalancerDescriptions[0]
	target := cloud.Target{
		Address:   cloud.NormalizeHost(aws.ToString(found.DNSName)),
		AliasZone: aws.ToString(found.CanonicalHostedZoneNameID),
	}
	return &balancer{Target: target, VPC: aws.ToString(found.VPCId), SecurityGroups: found.SecurityGroups}, nil
}

func (b *serviceBalancer) Target() cloud.Target { return b.found.Target }

func (b *serviceBalancer) Healthy(ctx context.Context) (bool, error) {
	if isNLB(b.service) {
		return b.hasHealthyTargets(ctx)
	}
	reply, err := call(ctx, elbAction+"DescribeInstanceHealth", b.provider.classic.DescribeInstanceHealth,
		&classic.DescribeInstanceHealthInput{LoadBalancerName: &b.name})
	if err != nil {
		return false, ignore(err, cloud.NotFound)
	}
	return slices.ContainsFunc(reply.InstanceStates, func(instance classictypes.InstanceState) bool {
		return aws.ToString(instance.State) == "InService"
	}), nil
}

// hasHealthyTargets reports whether every port's target group has one.
func (b *serviceBalancer) hasHealthyTargets(ctx context.Context) (bool, error) {
	if !b.found.active() {
		return false, nil
	}
	groups, err := call(ctx, elbAction+"DescribeTargetGroups", b.provider.elb.DescribeTargetGroups,
		&elb.DescribeTargetGroupsInput{LoadBalancerArn: &b.found.ARN})
	if err != nil {
		return false, ignore(err, cloud.NotFound)
	}
	isHealthy := func(target elbtypes.TargetHealthDescription) bool {
		return target.TargetHealth != nil && target.TargetHealth.State == elbtypes.TargetHealthStateEnumHealthy
	}
	for _, group := range groups.TargetGroups {
		targets, err := call(ctx, elbAction+"DescribeTargetHealth", b.provider.elb.DescribeTargetHealth,
			&elb.DescribeTargetHealthInput{TargetGroupArn: group.TargetGroupArn})
		if err != nil || !slices.ContainsFunc(targets.TargetHealthDescriptions, isHealthy) {
			return false, ignore(err, cloud.NotFound)
		}
	}
	return len(groups.TargetGroups) > 0, nil
}
