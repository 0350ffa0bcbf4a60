package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// A blueprint names Elastic IPs and security groups, which their owner may delete while the API is private.
// The way out is a tag on the internal balancer: replaceTag plus the lost id, and another id or noReplacement.
const (
	replaceTag    = "cloudingress.managed.openshift.io/replace-"
	noReplacement = "none"
)

func (b *blueprint) elasticIPs() (ids []string) {
	for _, zone := range slices.Sorted(maps.Keys(b.Zones)) {
		if id := b.Zones[zone].ElasticIP; id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// replaceParts follows the internal balancer's tags.
func (a *apiBalancers) replaceParts(design *blueprint) {
	replaced := func(id string) string {
		id = cmp.Or(a.internalTags[replaceTag+id], id)
		if id != noReplacement {
			return id
		}
		return ""
	}
	for zone, place := range design.Zones {
		design.Zones[zone] = placement{Subnet: place.Subnet, ElasticIP: replaced(place.ElasticIP)}
	}
	var groups []string
	for _, id := range design.SecurityGroups {
		id = replaced(id)
		if id != "" && !slices.Contains(groups, id) {
			groups = append(groups, id)
		}
	}
	// The masters may let a balancer in only by its group.
	if len(groups) == 0 && len(design.SecurityGroups) > 0 {
		groups = a.internal.SecurityGroups
	}
	design.SecurityGroups = groups
}

// refuseLost refuses an opening for want of a part. Going on without it could let in more than its owner meant.
func (a *apiBalancers) refuseLost(kind, id, fate string) error {
	// If it is itself a replacement, the tag to change is the one that named it.
	key := replaceTag + id
	for tag, value := range a.internalTags {
		if strings.HasPrefix(tag, replaceTag) && value == id {
			key = tag
		}
	}
	return publish.Refusef("%s is to have the %s %s, which %s; "+
		"tag the load balancer %s with %s=<the id of another>, or with %[6]s=%s to do without",
		a.publicName(), kind, id, fate, a.internalName(), key, noReplacement)
}

// checkElasticIPs notes the design's Elastic IPs that are not free yet. If they may not be read, the create finds out.
func (a *apiBalancers) checkElasticIPs(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	reply, err := call(ctx, ec2Action+"DescribeAddresses", a.network.describeAddresses,
		&ec2.DescribeAddressesInput{Filters: []ec2types.Filter{filter("allocation-id", ids...)}})
	if err != nil {
		return ignore(err, cloud.Denied)
	}
	for _, id := range ids {
		i := slices.IndexFunc(reply.Addresses, func(ip ec2types.Address) bool { return aws.ToString(ip.AllocationId) == id })
		switch {
		case i < 0:
			return a.refuseLost("Elastic IP", id, "no longer exists")
		case aws.ToString(reply.Addresses[i].InstanceId) != "":
			return a.refuseLost("Elastic IP", id, "is attached to the instance "+*reply.Addresses[i].InstanceId)
		case aws.ToString(reply.Addresses[i].AssociationId) != "":
			a.busyAddresses = append(a.busyAddresses, id)
		}
	}
	return nil
}

func (a *apiBalancers) awaitAddresses() publish.Step {
	return publish.Pending(fmt.Sprintf("the Elastic IPs %s to be free, which takes some minutes "+
		"after a load balancer is deleted (if something else has one, detach it)", strings.Join(a.busyAddresses, ", "))).
		WithID("await-addresses")
}

// explainCreate turns AWS's complaint about a part into a wait or a refusal.
func (a *apiBalancers) explainCreate(err error) error {
	failure, ok := errors.AsType[*cloud.Error](err)
	if !ok {
		return err
	}
	kind, ids := "Elastic IP", a.design.elasticIPs()
	switch failure.Code {
	case "ResourceInUse":
		a.busyAddresses = ids
		if len(ids) > 0 {
			return nil
		}
		return err
	case "InvalidSecurityGroup":
		kind, ids = "security group", a.design.SecurityGroups
	case "AllocationIdNotFound":
	default:
		return err
	}
	for _, id := range ids {
		if len(ids) == 1 || strings.Contains(failure.Message, id) {
			return a.refuseLost(kind, id, "no longer exists")
		}
	}
	failure.Fix = fmt.Sprintf("find the %s of %v that is gone, "+
		"and tag the load balancer %s with %s<its id>=<the id of another, or %s>",
		kind, ids, a.internalName(), replaceTag, noReplacement)
	return failure
}

// checkSecurityGroups warns if the groups that the balancer is about to get keep anyone out.
// They are someone else's, and may have been narrowed since they last served the public.
func (a *apiBalancers) checkSecurityGroups(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	named := fmt.Sprintf("the security groups of %s (%s)", a.publicName(), strings.Join(ids, ", "))
	groups, err := a.network.securityGroups(ctx, filter("group-id", ids...))
	if err != nil {
		return a.optional(err, "it is not confirmed that "+named+" admit everyone")
	}
	for _, id := range ids {
		if !slices.ContainsFunc(groups, func(group ec2types.SecurityGroup) bool { return aws.ToString(group.GroupId) == id }) {
			return a.refuseLost("security group", id, "no longer exists")
		}
	}
	if sources := apiSources(groups); !slices.Contains(sources, "0.0.0.0/0") {
		who := "no address"
		if len(sources) > 0 {
			who = "only " + strings.Join(sources, ", ")
		}
		a.warnf("%s can reach the public API, by the rules for port %d in %s", who, apiPort, named)
	}
	return nil
}

// apiSources lists the ranges and prefix lists that the groups admit to the API's port.
func apiSources(groups []ec2types.SecurityGroup) (sources []string) {
	for _, rule := range rulesOf(groups) {
		if rule.covers(apiPort) {
			sources = append(sources, rule.source)
		}
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}
