package aws

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"golang.org/x/sync/errgroup"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

const apiPort = 6443

// apiBalancers is the installer's two Network Load Balancers. Both of its layouts give them the same names.
type apiBalancers struct {
	*provider
	memory memory
	ledger *json.RawMessage

	internal, public *balancer
	tags             map[string]map[string]string
	// attributes are the public balancer's, or nil if they were not read.
	attributes map[string]string
	// detailsUnread is true if the public balancer's details were not read. It then counts as open.
	detailsUnread bool
	// warnings say what was left out, or could not be checked.
	warnings []string
	dirty    bool
	// readAt is when the last read began. Plans go by it, and not by the clock.
	readAt time.Time

	restriction
	protection
	opening
	serving
}

func (p *provider) publicName() string   { return p.facts.InfraName + "-ext" }
func (p *provider) internalName() string { return p.facts.InfraName + "-int" }
func (p *provider) groupName() string    { return p.facts.InfraName + "-aext" }
func (p *provider) clusterTag() string   { return "kubernetes.io/cluster/" + p.facts.InfraName }

func (p *provider) ObserveAPI(ctx context.Context, request cloud.APIRequest) (cloud.APIBalancers, error) {
	remembered, err := parseMemory(*request.Memory)
	if err != nil {
		return nil, err
	}
	a := &apiBalancers{provider: p, memory: remembered, ledger: request.Memory}
	a.lockdown = request.Lockdown
	a.wanted, a.dirty, a.readAt = request.AllowList, request.Dirty, time.Now()
	defer a.save()
	if a.internal, a.public, err = p.findAPIBalancers(ctx, a.memory.Public != nil && !request.Lockdown); err != nil {
		return nil, err
	}
	if a.internal == nil {
		return nil, publish.Refusef("the internal load balancer %s does not exist in %s, "+
			"and the API cannot be changed without it; restore it first",
			p.internalName(), p.status.Region)
	}
	var fromMemory bool
	a.public, fromMemory = a.memory.correct(a.public)
	a.memory.allowForCloseAPI(a.public, request.Lockdown)
	a.memory.Restriction.correctGroups(a.public)
	var reads errgroup.Group
	reads.Go(func() error { return a.observeAllowList(ctx) })
	owned := map[string]*balancer{p.internalName(): a.internal}
	if a.public != nil && !fromMemory {
		owned[p.publicName()] = a.public
		reads.Go(func() error { return a.readDetails(ctx, request.Urgent) })
	}
	if len(owned) > 1 || a.memory.Internal != a.internal.ARN {
		reads.Go(func() error { return a.checkOwnership(ctx, owned) })
	}
	err = reads.Wait()
	if request.Urgent && cloud.Is(err, cloud.NotFound) && a.memory.Public.is(a.public) && a.memory.Internal == a.internal.ARN {
		// CloseAPI has probably deleted it, and only some reads show that yet. Deleting it again is harmless.
		a.detailsUnread, err = true, nil
	}
	a.noteListGroup()
	a.protected = a.attributes[deletionProtection] == "true"
	return a, err
}

func (a *apiBalancers) save() { *a.ledger, _ = json.Marshal(a.memory) } //nolint:errchkjson // It is plain data.

// checkOwnership tells the installer's balancers from a stranger's, and from those made for the cluster's Services.
func (a *apiBalancers) checkOwnership(ctx context.Context, named map[string]*balancer) (err error) {
	var arns []string
	for _, b := range named {
		arns = append(arns, b.ARN)
	}
	if a.tags, err = a.tagsOf(ctx, arns...); err != nil {
		return err
	}
	for name, b := range named {
		if tags := a.tags[b.ARN]; tags[a.clusterTag()] != "owned" || tags["kubernetes.io/service-name"] != "" {
			return publish.Refusef("the load balancer %s is not this cluster's API balancer, so it is left alone; "+
				"if it is, tag it %s=owned",
				name, a.clusterTag())
		}
	}
	a.memory.Internal = a.internal.ARN
	return nil
}

// readDetails reads the public balancer's target group and attributes, which an emergency can do without.
func (a *apiBalancers) readDetails(ctx context.Context, urgent bool) error {
	if urgent {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, cloud.UrgentTimeout)
		defer cancel()
	}
	var reads errgroup.Group
	reads.Go(func() error {
		// A target group belongs to a balancer only through a listener, so this also says whether there is one.
		group, err := a.findGroup(ctx, elb.DescribeTargetGroupsInput{LoadBalancerArn: &a.public.ARN})
		if group != nil {
			a.public.TargetGroup = aws.ToString(group.TargetGroupArn)
		}
		return err
	})
	reads.Go(func() (err error) {
		a.attributes, err = a.attributesOf(ctx, a.public.ARN)
		return ignore(err, cloud.Denied)
	})
	err := reads.Wait()
	if urgent {
		a.detailsUnread = err != nil
		return nil
	}
	return err
}

// optional lets a call be skipped if its permission is missing, with a warning that says what follows from that.
func (a *apiBalancers) optional(err error, consequence string) error {
	if !cloud.Is(err, cloud.Denied) {
		return err
	}
	a.warnf("%s: %s", consequence, cloud.FixOf(err))
	return nil
}

func (a *apiBalancers) warnf(format string, args ...any) {
	a.warnings = append(a.warnings, fmt.Sprintf(format, args...))
}

func (a *apiBalancers) Internal() cloud.Target { return a.internal.Target }

func (a *apiBalancers) Public() *cloud.Target {
	if a.public == nil {
		return nil
	}
	return &a.public.Target
}

func (a *apiBalancers) Complete() bool {
	return a.public != nil && (a.public.TargetGroup != "" || a.detailsUnread)
}

func (a *apiBalancers) MachineEntry() *cloud.MachineEntry {
	return &cloud.MachineEntry{
		List:  "loadBalancers",
		Name:  a.publicName(),
		Value: fmt.Appendf(nil, `{"name":%q,"type":"network"}`, a.publicName()),
	}
}

func (a *apiBalancers) Remember(inService bool) {
	defer a.save()
	earlier, tags := a.memory.Blueprint, a.tags[a.public.ARN]
	if tags == nil {
		return
	}
	a.memory.Public = identify(a.public)
	if a.public.TargetGroup == "" || !inService && (earlier != nil || a.memory.SpareGroup) {
		return
	}
	groups := a.public.SecurityGroups
	if a.memory.Restriction != nil {
		groups = a.originalGroups()
	}
	a.memory.SpareGroup = false
	a.memory.Blueprint = &blueprint{
		TargetGroup: a.public.TargetGroup, Zones: a.public.Zones, SecurityGroups: groups,
		DualStack: a.public.Target.DualStack, Tags: tags, Attributes: a.attributes,
	}
	if a.attributes == nil && earlier != nil {
		a.memory.Blueprint.Attributes = earlier.Attributes
	}
}
