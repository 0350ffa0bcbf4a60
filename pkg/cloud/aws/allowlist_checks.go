package aws

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"golang.org/x/sync/errgroup"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// noSuchGroup stands for our group in dry runs, until there is one.
const noSuchGroup = "sg-00000000000000000"

// checkAllowList refuses what could only be done in part, would let in more than today, or would cut everyone off.
func (a *apiBalancers) checkAllowList(ctx context.Context) error {
	var checks errgroup.Group
	checks.Go(func() error { return a.checkGroupPermissions(ctx) })
	if a.listGroup == nil {
		checks.Go(func() error { return a.checkDisplacedGroups(ctx) })
		checks.Go(func() error { return a.checkMastersAdmit(ctx) })
	}
	err := checks.Wait()
	a.listChecked = err == nil
	return err
}

func (a *apiBalancers) checkGroupPermissions(ctx context.Context) error {
	id, dry, rules := aws.String(noSuchGroup), aws.Bool(true), apiPermissions([]string{exposure.Nobody})
	var dryRuns errgroup.Group
	if a.listGroup != nil {
		id = &a.listGroup.id
	} else {
		create := a.newListGroupInput()
		create.DryRun = dry
		dryRuns.Go(func() error {
			return permitted(call(ctx, ec2Action+"CreateSecurityGroup", a.network.createSecurityGroup, create))
		})
		dryRuns.Go(func() error {
			return permitted(call(ctx, ec2Action+"DeleteSecurityGroup", a.network.deleteSecurityGroup,
				&ec2.DeleteSecurityGroupInput{GroupId: id, DryRun: dry}))
		})
	}
	dryRuns.Go(func() error {
		return permitted(call(ctx, ec2Action+"AuthorizeSecurityGroupIngress", a.network.authorizeIngress,
			&ec2.AuthorizeSecurityGroupIngressInput{GroupId: id, IpPermissions: rules, DryRun: dry}))
	})
	dryRuns.Go(func() error {
		return permitted(call(ctx, ec2Action+"RevokeSecurityGroupIngress", a.network.revokeIngress,
			&ec2.RevokeSecurityGroupIngressInput{GroupId: id, IpPermissions: rules, DryRun: dry}))
	})
	return dryRuns.Wait()
}

// checkMayAttach tests the permission on a balancer that does not exist, since load balancing has no dry runs.
// The audit log still shows a write, so our own dry runs skip this check.
func (a *apiBalancers) checkMayAttach(ctx context.Context) error {
	if a.Rebuilds() || a.public == nil && len(a.originalGroups()) == 0 {
		return nil
	}
	account, _, _ := strings.Cut(a.internal.ARN, ":loadbalancer/")
	nowhere := account + ":loadbalancer/net/" + a.publicName() + "/0000000000000000"
	return permitted(struct{}{}, a.setSecurityGroups(ctx, nowhere, []string{noSuchGroup}))
}

// permitted judges a call that was meant to fail. Any verdict but a denial shows that it was allowed.
func permitted[Reply any](_ Reply, err error) error {
	switch {
	case cloud.Is(err, cloud.Denied):
		return publish.Refusef("the server may not keep an allow-list for it; %s", cloud.FixOf(err))
	case cloud.Is(err, cloud.Refused), cloud.Is(err, cloud.NotFound):
		return nil
	}
	return err
}

// checkDisplacedGroups keeps our group from undoing someone else's allow-list.
func (a *apiBalancers) checkDisplacedGroups(ctx context.Context) error {
	var ids []string
	if a.public != nil {
		ids = a.public.SecurityGroups
	} else if a.design != nil {
		ids = a.design.SecurityGroups
	}
	if len(ids) == 0 {
		return nil
	}
	groups, err := a.network.securityGroups(ctx, filter("group-id", ids...))
	if err != nil {
		return err
	}
	if extra := exposure.Outside(exposure.FromAllowList(a.wanted.Ranges), apiSources(groups)); len(extra) > 0 {
		return publish.Refusef("the security groups of %s (%s) keep out %s, which the list would let in; "+
			"drop that from the list, or allow it there first",
			a.publicName(), strings.Join(ids, ", "), exposure.Brief(extra))
	}
	return nil
}

// checkMastersAdmit looks for a rule that lets the balancer in by its addresses.
// One that names its present group will no longer do.
func (a *apiBalancers) checkMastersAdmit(ctx context.Context) error {
	if len(a.internal.SecurityGroups) == 0 {
		return nil
	}
	infra := a.facts.InfraName
	groups, err := a.network.securityGroups(ctx, filter("vpc-id", a.internal.VPC),
		filter("group-name", infra+"-lb", infra+"-controlplane", infra+"-node"))
	if err != nil {
		return err
	}
	subnets, err := a.network.publicSubnets(ctx, a.internal.VPC)
	if err != nil {
		return err
	}
	var zones map[string]placement
	if a.public != nil {
		zones = a.public.Zones
	} else if a.design != nil {
		zones = a.design.Zones
	}
	var addresses []string
	for _, s := range subnets {
		if zones[aws.ToString(s.AvailabilityZone)].Subnet == aws.ToString(s.SubnetId) {
			addresses = append(addresses, aws.ToString(s.CidrBlock))
		}
	}
	if shut := exposure.Outside(addresses, apiSources(groups)); len(shut) > 0 {
		return publish.Refusef("the masters would not let %s in once it has another security group; "+
			"allow port %d from %s in the group %s-lb first",
			a.publicName(), apiPort, strings.Join(shut, ", "), infra)
	}
	return nil
}
