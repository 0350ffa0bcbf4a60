package aws

import (
	"context"
	"fmt"
	"slices"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// The API's allow-list is a security group of our own, which takes the place of the public balancer's others.
// Groups add up, and the installer's is on the internal balancer too, so it can be neither kept nor edited.

var _ cloud.RestrictableBalancers = (*apiBalancers)(nil)

// restriction is the state of that group.
type restriction struct {
	// wanted is nil if the API is to be private, or open to all.
	wanted *cloud.APIAllowList
	// listGroup is nil if there is none.
	listGroup *listGroup
	// besides are the rules of any other groups that the public balancer has as well.
	besides []inboundRule
	// listUnread is true if a close has gone on without reading the group.
	listUnread bool
	// listLagging is true if AWS has contradicted what we know of the group.
	listLagging bool
	listChecked bool
}

// restrictionMemory is in the ledger from just before we make the group until it is gone.
type restrictionMemory struct {
	// Created, Attached and Edited make up for reads that lag our writes.
	Created  time.Time `json:"created,omitzero"`
	Attached *event    `json:"attached,omitempty"`
	Edited   *edit     `json:"edited,omitempty"`
	// InUseSince and InUseAt are when AWS first and last refused to delete the group.
	InUseSince time.Time `json:"inUseSince,omitzero"`
	InUseAt    time.Time `json:"inUseAt,omitzero"`
}

// edit is the ranges with which we left the group.
type edit struct {
	Ranges []string  `json:"ranges"`
	At     time.Time `json:"at"`
}

func (p *provider) listGroupName() string { return p.facts.InfraName + "-api-allow-list" }

// observeAllowList costs a cluster that has no list nothing, unless its balancer has a group that we have not met.
// Without a list to keep it never fails, and is brief, so that it cannot stand in the way of a close.
func (a *apiBalancers) observeAllowList(ctx context.Context) error {
	expected := a.memory.Restriction != nil
	switch {
	case a.wanted != nil:
		return a.readListGroup(ctx)
	case !expected && !a.hasUnknownGroup():
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, cloud.UrgentTimeout)
	defer cancel()
	err := a.readListGroup(ctx)
	a.listUnread = err != nil && (expected || !cloud.Is(err, cloud.Denied))
	return nil
}

func (a *apiBalancers) hasUnknownGroup() bool {
	known := sets.New(a.internal.SecurityGroups...).Insert(a.originalGroups()...)
	return a.public != nil && !known.HasAll(a.public.SecurityGroups...)
}

// originalGroups are those that the public balancer has when it is open to all.
func (a *apiBalancers) originalGroups() []string {
	// A blueprint names our own group only if it was made with a lost ledger, while the group could not be read.
	kept := a.memory.Blueprint
	if kept != nil && (a.listGroup == nil || !slices.Contains(kept.SecurityGroups, a.listGroup.id)) {
		return kept.SecurityGroups
	}
	return a.internal.SecurityGroups
}

// correctGroups undoes a read that has yet to show our last change of the balancer's groups.
func (m *restrictionMemory) correctGroups(public *balancer) {
	switch {
	case m == nil || m.Attached == nil:
	case time.Since(m.Attached.At) > publish.SettleTime:
		m.Attached = nil
	case m.Attached.Balancer.is(public):
		public.SecurityGroups = m.Attached.Balancer.SecurityGroups
	}
}

func (a *apiBalancers) isRestricted() bool {
	return a.public != nil && a.listGroup != nil && slices.Contains(a.public.SecurityGroups, a.listGroup.id)
}

// groupUnconfirmed is true while a read that misses our new group proves nothing.
func (a *apiBalancers) groupUnconfirmed() bool {
	return a.listGroup == nil && a.memory.Restriction != nil && a.readAt.Sub(a.memory.Restriction.Created) < publish.SettleTime
}

func (a *apiBalancers) Admitted() (cloud.Sources, bool) {
	if !a.isRestricted() {
		return cloud.Sources{}, !a.listUnread && !a.groupUnconfirmed()
	}
	others := slices.Concat(a.besides, a.listGroup.foreignRules())
	sources := sourcesOf(others, []int32{apiPort}, func(inboundRule) bool { return false })
	sources.Listed = [][]string{a.listGroup.ranges}
	return sources, true
}

// Rebuilds rests on a rule of AWS's: a Network Load Balancer cannot get its first security group, or lose its last.
func (a *apiBalancers) Rebuilds() bool {
	if a.wanted != nil {
		return a.public != nil && len(a.public.SecurityGroups) == 0
	}
	return a.isRestricted() && len(a.originalGroups()) == 0
}

func (a *apiBalancers) PlanAllowList(plan *publish.Plan) error {
	if a.Rebuilds() {
		if err := a.planUnprotect(plan); err != nil {
			return err
		}
		a.warnOfRebuild(plan)
	}
	switch {
	case a.listUnread:
		plan.Add(a.readingListGroup())
	case a.listLagging || a.groupUnconfirmed():
		plan.Add(a.awaitListGroup())
	case a.wanted != nil:
		a.planRestrict(plan)
	case !a.isRestricted() || a.Rebuilds():
	case a.design == nil:
		plan.Add(publish.Read("work out which security groups "+a.publicName()+" had", a.readDesign).WithID("read-design"))
	default:
		says := fmt.Sprintf("give %s its own security groups back, in place of %s", a.publicName(), a.listGroupName())
		plan.Add(publish.Change(says, func(ctx context.Context) error {
			return a.attach(ctx, a.design.SecurityGroups)
		}).WithID("attach-groups"))
	}
	return nil
}

func (a *apiBalancers) warnOfRebuild(plan *publish.Plan) {
	const outage = "the public API is down for some minutes, and gets new addresses"
	if a.wanted != nil {
		plan.Warnf("%s was made without security groups and cannot get one, so it is rebuilt: %s. Later changes of the list need no rebuild",
			a.publicName(), outage)
		return
	}
	plan.Warnf("%s cannot lose its only security group, so it is rebuilt: %s. The list [0.0.0.0/0] lets everyone in without that",
		a.publicName(), outage)
}

// planRestrict fills the group before anything has it, so that no listed client is cut off.
func (a *apiBalancers) planRestrict(plan *publish.Plan) {
	var changes publish.Plan
	if a.listGroup == nil {
		changes.Remember(a.rememberRestriction)
		changes.Add(publish.Change("create the security group "+a.listGroupName(), a.createListGroup).WithID("create-list-group"))
	}
	changes.Add(a.ruleChanges()...)
	if a.public != nil && !a.Rebuilds() && (!a.isRestricted() || len(a.public.SecurityGroups) > 1) {
		says := fmt.Sprintf("make %s the only security group of %s", a.listGroupName(), a.publicName())
		changes.Add(publish.Change(says, func(ctx context.Context) error {
			return a.attach(ctx, []string{a.listGroup.id})
		}).WithID("attach-groups"))
	}
	if len(changes.Steps) > 0 && !a.listChecked && (!a.wanted.Urgent || a.listGroup == nil) {
		plan.Add(publish.Read("check that the API can be restricted", a.checkAllowList).WithID("check-allow-list"))
		return
	}
	plan.Append(changes)
}

// ruleChanges lets in before it shuts out, so that a client on both lists stays, unless the quota
// or an emergency forbids that.
func (a *apiBalancers) ruleChanges() (steps []publish.Step) {
	var live listGroup
	if a.listGroup != nil {
		live = *a.listGroup
	}
	added, dropped := without(a.wanted.Ranges, live.ranges), without(live.ranges, a.wanted.Ranges)
	if len(added) > 0 {
		says := fmt.Sprintf("let %s in by the security group %s", exposure.Brief(added), a.listGroupName())
		steps = append(steps, publish.Change(says, func(ctx context.Context) error {
			return a.authorize(ctx, added)
		}).WithID("authorize"))
	}
	if len(dropped)+len(live.foreign) > 0 {
		what := slices.Clone(dropped)
		if len(live.foreign) > 0 {
			what = append(what, "rules that we did not write")
		}
		says := fmt.Sprintf("take %s out of the security group %s", exposure.Brief(what), a.listGroupName())
		steps = append(steps, publish.Change(says, func(ctx context.Context) error {
			return a.revoke(ctx, dropped)
		}).WithID("revoke"))
	}
	bothFit := cloud.TraitsOf(a.facts.Platform).FitsAPI(slices.Concat(live.ranges, added))
	if a.wanted.Urgent || len(live.foreign) > 0 || !bothFit {
		slices.Reverse(steps)
	}
	return steps
}

func without(ranges, others []string) []string {
	return slices.DeleteFunc(slices.Clone(ranges), sets.New(others...).Has)
}

func (a *apiBalancers) noteListGroup() {
	if a.listGroup != nil {
		a.rememberRestriction()
	}
}

func (a *apiBalancers) rememberRestriction() {
	if a.memory.Restriction == nil {
		a.memory.Restriction = &restrictionMemory{}
	}
	a.save()
}

func (a *apiBalancers) attach(ctx context.Context, groups []string) error {
	err := a.setSecurityGroups(ctx, a.public.ARN, groups)
	if a.lagsBehindListGroup(err) {
		return nil
	}
	if err == nil {
		a.public.SecurityGroups, a.besides = groups, nil
		a.memory.Restriction.Attached = newEvent(a.public)
		a.save()
	}
	return err
}

func (p *provider) setSecurityGroups(ctx context.Context, arn string, groups []string) error {
	_, err := call(ctx, elbAction+"SetSecurityGroups", p.elb.SetSecurityGroups,
		&elb.SetSecurityGroupsInput{LoadBalancerArn: &arn, SecurityGroups: groups})
	return err
}

// lagsBehindListGroup notes an error that only says that load balancing has not yet heard of our new group.
func (a *apiBalancers) lagsBehindListGroup(err error) bool {
	a.listLagging = a.wanted != nil && cloud.HasCode(err, "InvalidSecurityGroup")
	return a.listLagging
}

func (a *apiBalancers) readingListGroup() publish.Step {
	return publish.Read("read the security group "+a.listGroupName(), func(ctx context.Context) error {
		defer a.noteListGroup()
		return a.readListGroup(ctx)
	}).WithID("read-list-group")
}

func (a *apiBalancers) awaitListGroup() publish.Step {
	return publish.Await("AWS to show the security group "+a.listGroupName(), 10*time.Second, func(ctx context.Context) error {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Second):
			return a.readListGroup(ctx)
		}
	}).WithID("await-list-group")
}

func (a *apiBalancers) PlanCleanUp(plan *publish.Plan) {
	switch kept := a.memory.Restriction; {
	case kept == nil || a.wanted != nil:
	case a.listUnread:
		plan.Add(a.readingListGroup().AfterCommit())
	case a.groupUnconfirmed():
		plan.Add(a.awaitListGroup().AfterCommit())
	case a.listGroup == nil && !a.dirty:
		// While the endpoint is dirty, a create that got no answer may yet arrive.
		plan.Remember(func() {
			a.memory.Restriction = nil
			a.save()
		})
	case a.listGroup == nil:
	case a.readAt.Sub(kept.InUseAt) < min(max(kept.InUseAt.Sub(kept.InUseSince), 2*time.Second), time.Minute):
		// Only trying tells, and each try is in the history, so the pauses double.
		what := fmt.Sprintf("AWS to release the security group %s, which lets nobody in any more, so that it can be deleted", a.listGroupName())
		plan.Add(publish.Pending(what).WithID("await-release").AfterCommit())
	default:
		says := "delete the security group " + a.listGroupName()
		plan.Add(publish.Change(says, a.deleteListGroup).WithID("delete-list-group").AfterCommit())
	}
}
