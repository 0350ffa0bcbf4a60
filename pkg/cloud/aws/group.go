package aws

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

func (a *apiBalancers) readInternalGroup(ctx context.Context) (err error) {
	if a.internalGroup == nil {
		a.internalGroup, err = a.findGroup(ctx, elb.DescribeTargetGroupsInput{LoadBalancerArn: &a.internal.ARN})
	}
	return err
}

// findPublicGroup returns the remembered target group, or else the one with the
// Terraform installer's name, or nil. The later installer's has a random name.
func (a *apiBalancers) findPublicGroup(ctx context.Context, remembered string) (group *elbtypes.TargetGroup, err error) {
	if remembered != "" {
		group, err = a.findGroup(ctx, elb.DescribeTargetGroupsInput{TargetGroupArns: []string{remembered}})
	}
	if group == nil && err == nil {
		group, err = a.findGroup(ctx, elb.DescribeTargetGroupsInput{Names: []string{a.groupName()}})
	}
	if group == nil {
		return nil, err
	}
	usedElsewhere := slices.ContainsFunc(group.LoadBalancerArns, func(arn string) bool {
		return !strings.Contains(arn, "/"+a.publicName()+"/")
	})
	if usedElsewhere || aws.ToString(group.VpcId) != a.internal.VPC {
		return nil, publish.Refusef("the target group %s serves another load balancer or VPC, so %s cannot use it; free it first",
			aws.ToString(group.TargetGroupName), a.publicName())
	}
	return group, nil
}

// createGroup copies the internal balancer's target group.
func (a *apiBalancers) createGroup(ctx context.Context) error {
	defer a.save()
	like, tags := a.internalGroup, maps.Clone(a.design.Tags)
	tags["Name"] = a.groupName()
	reply, err := call(ctx, elbAction+"CreateTargetGroup", a.elb.CreateTargetGroup, &elb.CreateTargetGroupInput{
		Name:                       aws.String(a.groupName()),
		Tags:                       tagList(tags),
		VpcId:                      like.VpcId,
		Protocol:                   like.Protocol,
		Port:                       like.Port,
		TargetType:                 like.TargetType,
		IpAddressType:              like.IpAddressType,
		HealthCheckProtocol:        like.HealthCheckProtocol,
		HealthCheckPort:            like.HealthCheckPort,
		HealthCheckPath:            like.HealthCheckPath,
		Matcher:                    like.Matcher,
		HealthCheckIntervalSeconds: like.HealthCheckIntervalSeconds,
		HealthCheckTimeoutSeconds:  like.HealthCheckTimeoutSeconds,
		HealthyThresholdCount:      like.HealthyThresholdCount,
		UnhealthyThresholdCount:    like.UnhealthyThresholdCount,
	})
	if err != nil {
		if !publish.Unanswered(err) {
			a.memory.SpareGroup, a.memory.SpareSince = !cloud.Is(err, cloud.Denied), time.Time{}
		}
		return err
	}
	if len(reply.TargetGroups) == 0 {
		return fmt.Errorf("AWS accepted %s and did not describe it", a.groupName())
	}
	a.design.TargetGroup = aws.ToString(reply.TargetGroups[0].TargetGroupArn)
	return nil
}

func (a *apiBalancers) deleteGroup(ctx context.Context) error {
	defer a.save()
	group, err := a.findGroup(ctx, elb.DescribeTargetGroupsInput{Names: []string{a.groupName()}})
	a.groupUnseen = group == nil && err == nil && time.Since(a.memory.SpareSince) < publish.SettleTime
	if a.groupUnseen {
		return nil
	}
	if group != nil {
		_, err = call(ctx, elbAction+"DeleteTargetGroup", a.elb.DeleteTargetGroup,
			&elb.DeleteTargetGroupInput{TargetGroupArn: group.TargetGroupArn})
	}
	// If the delete is denied, keep the group: it costs nothing, and the next opening reuses it.
	err = ignore(ignore(err, cloud.NotFound), cloud.Denied)
	a.memory.SpareGroup = err != nil
	return err
}
