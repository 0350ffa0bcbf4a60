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
	"golang.org/x/sync/errgroup"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// opening is the progress of building the public balancer.
type opening struct {
	// design is what to build. Its target group is "" until there is one.
	design        *blueprint
	internalGroup *elbtypes.TargetGroup
	internalTags  map[string]string
	// busyAddresses are the design's Elastic IPs that something still has.
	busyAddresses []string
	// groupReady and configured are true once those steps are taken.
	groupReady, configured bool
	// groupUnseen is true if a target group that we may just have made did not show.
	groupUnseen bool
	// obstacle is what AWS said must pass before it accepts the next step.
	obstacle string
}

func (a *apiBalancers) PlanOpen(plan *publish.Plan) error {
	plan.Warnings = append(plan.Warnings, a.warnings...)
	name := a.publicName()
	if a.memory.Deleting != nil {
		what := fmt.Sprintf("AWS to show whether an interrupted deletion of %s took effect", name)
		plan.Add(publish.Pending(what).WithID("await-deletion"))
		return nil
	}
	if a.Complete() && !a.public.failed() && !a.Rebuilds() {
		if len(a.public.Zones) == 1 && len(a.internal.Zones) > 1 && len(a.warnings) == 0 {
			plan.Warnf("%s is in one zone only, so the public API fails with that zone; "+
				"add subnets to it, or make the API private and then public", name)
		}
		cloud.PlanUnconfirmed(plan, a.memory.Unconfirmed, a.healthTried.Load(), "targets", a.readTargets)
		return nil
	}
	if a.design == nil {
		plan.Add(publish.Read("work out how to build "+name, a.readDesign).WithID("read-design"))
		return nil
	}
	if a.design.TargetGroup == "" {
		plan.Remember(func() {
			a.memory.SpareGroup, a.memory.SpareSince = true, time.Now()
			a.save()
		})
		plan.Add(publish.Change("create the target group "+a.groupName(), a.createGroup).WithID("create-group"))
	}
	unusable := a.mustReplace(a.design)
	if unusable {
		says := fmt.Sprintf("delete the load balancer %s, which cannot be made to work", name)
		if a.Rebuilds() {
			says = fmt.Sprintf("delete the load balancer %s to rebuild it, which takes the public API down for some minutes", name)
		}
		plan.Add(publish.Change(says, a.deletePublic).WithID("delete-balancer"))
	}
	if a.public == nil || unusable {
		if len(a.busyAddresses) > 0 {
			plan.Add(a.awaitAddresses())
		}
		zones := strings.Join(slices.Sorted(maps.Keys(a.design.Zones)), ", ")
		says := fmt.Sprintf("create the public load balancer %s in %s, with a new host name", name, zones)
		plan.Add(publish.Change(says, a.createPublic).WithID("create-balancer"))
	}
	if a.obstacle != "" {
		plan.Add(publish.Await(a.obstacle, 3*time.Second, a.checkObstacle).WithID("await-obstacle"))
	}
	// The listener comes last, so a balancer that has one needs nothing more.
	if (a.memory.SpareGroup || a.design.TargetGroup == "") && !a.groupReady {
		plan.Add(publish.Change("set the attributes of "+a.groupName(), a.configureGroup).WithID("configure-group"))
	}
	if !a.configured && len(a.design.Attributes) > 0 {
		plan.Add(publish.Change("set the attributes of "+name, a.configure).WithID("configure-balancer"))
	}
	says := fmt.Sprintf("add a listener for port %d to %s", apiPort, name)
	plan.Add(publish.Change(says, a.listen).WithID("create-listener"))
	return nil
}

func (a *apiBalancers) mustReplace(design *blueprint) bool {
	return a.public != nil && (a.public.unusable(design) || a.Rebuilds())
}

// readDesign takes the blueprint, or else the internal balancer's settings, and checks them
// against the network as it is now.
func (a *apiBalancers) readDesign(ctx context.Context) error {
	design := blueprint{SecurityGroups: a.internal.SecurityGroups, DualStack: a.internal.Target.DualStack}
	if a.memory.Blueprint != nil {
		design = *a.memory.Blueprint
		design.SecurityGroups = a.originalGroups()
	}
	var subnets []subnet
	var group *elbtypes.TargetGroup
	var reads errgroup.Group
	reads.Go(func() (err error) { subnets, err = a.network.publicSubnets(ctx, a.internal.VPC); return err })
	reads.Go(func() (err error) { group, err = a.findPublicGroup(ctx, design.TargetGroup); return err })
	reads.Go(func() error { return a.readInternalGroup(ctx) })
	reads.Go(func() error {
		byARN, err := a.tagsOf(ctx, a.internal.ARN)
		a.internalTags = byARN[a.internal.ARN]
		return err
	})
	if design.Attributes == nil {
		reads.Go(func() (err error) {
			if design.Attributes, err = a.attributesOf(ctx, a.internal.ARN); cloud.Is(err, cloud.Denied) {
				design.Attributes, err = map[string]string{crossZone: "true"}, nil
			}
			return err
		})
	}
	err := reads.Wait()
	if err != nil {
		return err
	}
	if design.Tags == nil {
		design.Tags = a.tagsLikeInternal()
	}
	// Deletion protection would block an undo, and ipv6.deny_all_igw_traffic is for internal balancers only.
	design.Attributes = differing(design.Attributes, balancerDefaults)
	delete(design.Attributes, deletionProtection)
	delete(design.Attributes, "ipv6.deny_all_igw_traffic")
	design.TargetGroup = ""
	if group != nil {
		design.TargetGroup = aws.ToString(group.TargetGroupArn)
	} else if a.internalGroup == nil {
		return publish.Refusef("there is no target group for %s, and %s has none on port %d to copy; restore its listener first",
			a.publicName(), a.internalName(), apiPort)
	}
	if design.Zones, err = a.place(design.Zones, subnets); err != nil {
		return err
	}
	a.replaceParts(&design)
	// A balancer that is only to be completed has its parts already.
	builds := a.public == nil || a.mustReplace(&design)
	if builds {
		reads.Go(func() error { return a.checkElasticIPs(ctx, design.elasticIPs()) })
	}
	if a.wanted == nil && (builds || a.isRestricted()) {
		reads.Go(func() error { return a.checkSecurityGroups(ctx, design.SecurityGroups) })
	}
	if err = reads.Wait(); err == nil {
		a.design = &design
	}
	return err
}

func (a *apiBalancers) tagsLikeInternal() map[string]string {
	tags := map[string]string{}
	maps.Copy(tags, a.internalTags)
	maps.DeleteFunc(tags, func(key, _ string) bool { return strings.HasPrefix(key, replaceTag) })
	for _, tag := range a.status.ResourceTags {
		tags[tag.Key] = tag.Value
	}
	tags["Name"], tags["red-hat-managed"] = a.publicName(), "true"
	return tags
}

// place picks a public subnet in each zone that the control plane or the old balancer is in.
func (a *apiBalancers) place(earlier map[string]placement, subnets []subnet) (map[string]placement, error) {
	wanted := maps.Clone(a.internal.Zones)
	maps.Copy(wanted, earlier)
	chosen := map[string]placement{}
	var missing []string
	for _, zone := range slices.Sorted(maps.Keys(wanted)) {
		switch id := bestSubnet(subnets, zone, earlier[zone].Subnet, a.clusterTag()); id {
		case "":
			missing = append(missing, zone)
		default:
			chosen[zone] = placement{Subnet: id, ElasticIP: earlier[zone].ElasticIP}
		}
	}
	lack := fmt.Sprintf("the VPC %s has no public subnet with %d free addresses in %s",
		a.internal.VPC, minFreeAddresses, strings.Join(missing, ", "))
	if len(chosen) == 0 {
		return nil, publish.Refusef("%s; add a subnet there with a route to an internet gateway", lack)
	}
	if len(missing) > 0 {
		a.warnf("%s, so masters there will get no public traffic", lack)
	}
	return chosen, nil
}

func (a *apiBalancers) createPublic(ctx context.Context) error {
	input := &elb.CreateLoadBalancerInput{
		Name: aws.String(a.publicName()),
		Type: elbtypes.LoadBalancerTypeEnumNetwork, Scheme: elbtypes.LoadBalancerSchemeEnumInternetFacing,
		SecurityGroups: a.design.SecurityGroups, Tags: tagList(a.design.Tags),
	}
	if a.wanted != nil {
		input.SecurityGroups = []string{a.listGroup.id}
	}
	if a.design.DualStack {
		input.IpAddressType = elbtypes.IpAddressTypeDualstack
	}
	for _, zone := range slices.Sorted(maps.Keys(a.design.Zones)) {
		place := a.design.Zones[zone]
		mapping := elbtypes.SubnetMapping{SubnetId: &place.Subnet}
		if place.ElasticIP != "" {
			mapping.AllocationId = &place.ElasticIP
		}
		input.SubnetMappings = append(input.SubnetMappings, mapping)
	}
	reply, err := call(ctx, elbAction+"CreateLoadBalancer", a.elb.CreateLoadBalancer, input)
	if a.lagsBehindListGroup(err) {
		return nil
	}
	if err != nil {
		return a.explainCreate(err)
	}
	if len(reply.LoadBalancers) == 0 {
		return fmt.Errorf("AWS accepted %s and did not describe it", a.publicName())
	}
	a.public, a.configured = newBalancer(reply.LoadBalancers[0]), false
	a.memory.Created, a.memory.Public = newEvent(a.public), identify(a.public)
	a.save()
	return nil
}

func (a *apiBalancers) listen(ctx context.Context) error {
	tags := maps.Clone(a.design.Tags)
	delete(tags, "Name")
	_, err := call(ctx, elbAction+"CreateListener", a.elb.CreateListener, &elb.CreateListenerInput{
		LoadBalancerArn: &a.public.ARN, Protocol: elbtypes.ProtocolEnumTcp, Port: aws.Int32(apiPort), Tags: tagList(tags),
		DefaultActions: []elbtypes.Action{{Type: elbtypes.ActionTypeEnumForward, TargetGroupArn: &a.design.TargetGroup}},
	})
	if a.isObstacle(err) {
		return nil
	}
	if err == nil {
		a.public.TargetGroup = a.design.TargetGroup
		a.save()
	}
	return err
}

// isObstacle notes an error that only says that AWS has not yet caught up with an earlier change.
func (a *apiBalancers) isObstacle(err error) bool {
	switch {
	case cloud.HasCode(err, "TargetGroupAssociationLimit"):
		a.obstacle = "AWS to release the target group from the load balancer that had it"
	case cloud.HasCode(err, "LoadBalancerNotFound") && a.memory.Created != nil:
		a.obstacle = "AWS to show the new load balancer " + a.publicName()
	case cloud.HasCode(err, "TargetGroupNotFound") && a.memory.SpareGroup:
		a.obstacle = "AWS to show the new target group " + a.groupName()
	default:
		return false
	}
	return true
}

func (a *apiBalancers) checkObstacle(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-time.After(500 * time.Millisecond):
	}
	public, err := a.findBalancer(ctx, a.publicName())
	if err != nil || !a.public.is(public) {
		return err
	}
	group, err := a.findGroup(ctx, elb.DescribeTargetGroupsInput{TargetGroupArns: []string{a.design.TargetGroup}})
	if group != nil && len(group.LoadBalancerArns) == 0 {
		a.obstacle = ""
	}
	return err
}

func tagList(tags map[string]string) []elbtypes.Tag {
	var list []elbtypes.Tag
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, elbtypes.Tag{Key: &key, Value: aws.String(tags[key])})
	}
	return list
}
