package gcp

import (
	"context"
	"fmt"
	"math"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/compute/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

const (
	rangesPerPolicyRule = 10
	defaultRulePriority = math.MaxInt32
	denyAction          = "deny(403)"
	policyDescription   = "Allow-list of the public API. Managed by cloud-ingress-apiserver."

	policies     = "compute.securityPolicies."
	attachPolicy = "compute.backendServices.setSecurityPolicy"
)

// armor is the filter of the global layout, where the masters see only Google's proxy: a Cloud Armor policy on
// its backend service. Rules can be changed only one at a time, so a new list is a new policy, swapped in whole.
type armor struct {
	globalChanges
	provider  *provider
	proxyName string
	labels    map[string]string

	service *compute.BackendService
	// names are the two that our policies take in turn, and found holds those that exist.
	names [2]string
	found [2]*compute.SecurityPolicy
}

func (a *apiBalancers) observeArmor(ctx context.Context) (filter, error) {
	prefix := a.facts.InfraName + "-api-allow-list-"
	f := &armor{provider: a.provider, proxyName: a.proxy.name, labels: a.clusterLabels(), names: [2]string{prefix + "a", prefix + "b"}}
	f.globalChanges = globalChanges{
		FirewallMemory: &a.listMemory.FirewallMemory, reread: f.read,
		subject: "the API's Cloud Armor policy", permission: policies + "create",
		scope: func(context.Context) (scope, error) { return a.global, nil },
		concerns: func(s scope, link string) bool {
			return s.links(link, "backendServices", f.service.Name) || f.slotOf(link) >= 0
		},
	}
	if err := f.readService(ctx); err != nil {
		return nil, err
	}
	if !a.expectsFilter() && f.attached() < 0 {
		return f, nil // Only those who use a list have the permission to read on.
	}
	// An operation that ended after the policies were read would be missed by both reads.
	inDoubt := a.dirty || f.Operation != ""
	if err := f.readOperations(ctx, a.dirty); err != nil {
		return nil, err
	}
	if inDoubt {
		return f, f.read(ctx)
	}
	return f, f.readPolicies(ctx)
}

func (f *armor) read(ctx context.Context) error {
	var reads errgroup.Group
	reads.Go(func() error { return f.readService(ctx) })
	reads.Go(func() error { return f.readPolicies(ctx) })
	return reads.Wait()
}

func (f *armor) readService(ctx context.Context) error {
	service, err := f.provider.armor.getProxyService(ctx, f.proxyName)
	if err == nil {
		f.service = service
	}
	return err
}

func (f *armor) readPolicies(ctx context.Context) error {
	var found [2]*compute.SecurityPolicy
	var reads errgroup.Group
	for i, name := range f.names {
		reads.Go(func() (err error) {
			found[i], err = find(ctx, policies+"get", f.provider.armor.getPolicy, name)
			if found[i] != nil && found[i].Description != policyDescription {
				return publish.Refusef("the Cloud Armor policy %s is not ours, so it is left alone; delete it first", name)
			}
			return err
		})
	}
	err := reads.Wait()
	if err == nil {
		f.found = found
	}
	return err
}

// slotOf is the index of the name that a link leads to, or -1.
func (f *armor) slotOf(link string) int {
	return slices.IndexFunc(f.names[:], func(name string) bool {
		return f.provider.global.links(link, "securityPolicies", name)
	})
}

func (f *armor) attached() int { return f.slotOf(f.service.SecurityPolicy) }

func (f *armor) exists() bool { return f.Operation != "" || f.found != [2]*compute.SecurityPolicy{} }

func (f *armor) admitted() cloud.Sources {
	if slot := f.attached(); slot >= 0 && f.found[slot] != nil {
		ranges, _ := allowedBy(f.found[slot])
		return cloud.Sources{Listed: [][]string{ranges}}
	}
	return cloud.Sources{}
}

// allowedBy returns the ranges that a policy lets in: perhaps too many, never too few.
// Plain is true if the policy has only rules such as we write.
func allowedBy(policy *compute.SecurityPolicy) (ranges []string, plain bool) {
	plain = true
	for _, rule := range policy.Rules {
		isDefault := rule.Priority == defaultRulePriority
		switch {
		case isDefault && rule.Action == denyAction && !rule.Preview:
		case !isDefault && (rule.Preview || rule.Action == denyAction):
			plain = false
		case isDefault || rule.Match == nil || rule.Match.Config == nil || slices.Contains(rule.Match.Config.SrcIpRanges, "*"):
			ranges, plain = append(ranges, everyone), false
		default:
			ranges, plain = append(ranges, rule.Match.Config.SrcIpRanges...), plain && rule.Action == "allow"
		}
	}
	return ranges, plain
}

// holding is the slot of a policy with just those ranges, or -1. One that is attached comes first.
func (f *armor) holding(ranges []string) int {
	for _, slot := range []int{f.attached(), 0, 1} {
		if slot >= 0 && f.found[slot] != nil {
			if allowed, plain := allowedBy(f.found[slot]); plain && sets.New(allowed...).Equal(sets.New(ranges...)) {
				return slot
			}
		}
	}
	return -1
}

func (f *armor) check(ctx context.Context) error {
	if other := f.service.SecurityPolicy; other != "" && f.attached() < 0 && !f.exists() {
		return publish.Refusef("the backend service %s has the Cloud Armor policy %s, and can have only one; "+
			"put the ranges there instead, or detach it first", f.service.Name, path.Base(other))
	}
	needed := []string{policies + "create", policies + "delete", policies + "use", attachPolicy}
	if len(f.labels) > 0 {
		needed = append(needed, policies+"setLabels")
	}
	return f.provider.checkGranted(ctx, f.provider.status.ProjectID, needed)
}

func (f *armor) planRestrict(plan *publish.Plan, ranges []string) error {
	slot := f.holding(ranges)
	if f.Operation != "" {
		// What follows the swap must not hold up a commit.
		if wait := f.waiting(); slot >= 0 && slot == f.attached() {
			plan.Add(wait)
		} else {
			plan.Add(wait.BeforeCommit())
		}
	}
	if slot < 0 {
		slot = 0
		if f.attached() == 0 {
			slot = 1
		}
		if f.found[slot] != nil {
			plan.Add(f.deleting(slot))
		}
		plan.Add(f.creating(slot, ranges))
	}
	if slot != f.attached() {
		says := fmt.Sprintf("attach the Cloud Armor policy %s to the backend service %s", f.names[slot], f.service.Name)
		plan.Add(f.attaching(says, f.provider.global.path+"/securityPolicies/"+f.names[slot]))
	}
	return nil
}

func (f *armor) planLift(plan *publish.Plan) {
	f.planWait(plan)
	if f.attached() >= 0 {
		plan.Add(f.attaching("detach the Cloud Armor policy from the backend service "+f.service.Name, "").AfterCommit())
	}
}

func (f *armor) planCleanUp(plan *publish.Plan, ranges []string) {
	keep := -1
	if ranges != nil {
		keep = f.holding(ranges)
	} else if !plan.Has(attachID) {
		f.planLift(plan)
	}
	for slot, policy := range f.found {
		switch {
		case policy == nil:
		case slot != keep:
			plan.Add(f.deleting(slot).AfterCommit())
		case len(policy.Labels) == 0 && len(f.labels) > 0:
			label := func(ctx context.Context, _ string) (*compute.Operation, error) {
				return f.provider.armor.labelPolicy(ctx, policy, f.labels)
			}
			step := f.change("label the Cloud Armor policy "+policy.Name, policies+"setLabels", label)
			plan.Add(step.WithID("label-policy").AfterCommit())
		}
	}
}

const attachID = "attach-policy"

func (f *armor) change(says, permission string, do send) publish.Step {
	return publish.Change(says, func(ctx context.Context) error { return f.start(ctx, permission, do) })
}

func (f *armor) attaching(says, link string) publish.Step {
	return f.change(says, attachPolicy, func(ctx context.Context, id string) (*compute.Operation, error) {
		return f.provider.armor.attachPolicy(ctx, id, f.service.Name, link)
	}).WithID(attachID)
}

func (f *armor) deleting(slot int) publish.Step {
	says := "delete the Cloud Armor policy " + f.names[slot]
	return f.change(says, policies+"delete", func(ctx context.Context, id string) (*compute.Operation, error) {
		return f.provider.armor.deletePolicy(ctx, id, f.names[slot])
	}).WithID("delete-policy", f.names[slot])
}

func (f *armor) creating(slot int, ranges []string) publish.Step {
	rule := func(priority int64, action string, sources []string) *compute.SecurityPolicyRule {
		match := &compute.SecurityPolicyRuleMatcher{
			VersionedExpr: "SRC_IPS_V1",
			Config:        &compute.SecurityPolicyRuleMatcherConfig{SrcIpRanges: sources},
		}
		return &compute.SecurityPolicyRule{Priority: priority, Action: action, Match: match}
	}
	policy := &compute.SecurityPolicy{Name: f.names[slot], Description: policyDescription, Type: "CLOUD_ARMOR"}
	for sources := range slices.Chunk(ranges, rangesPerPolicyRule) {
		policy.Rules = append(policy.Rules, rule(int64(1000+len(policy.Rules)), "allow", sources))
	}
	policy.Rules = append(policy.Rules, rule(defaultRulePriority, denyAction, []string{"*"}))
	says := fmt.Sprintf("create the Cloud Armor policy %s, which lets in only the listed ranges and is billed by Google", policy.Name)
	return f.change(says, policies+"create", func(ctx context.Context, id string) (*compute.Operation, error) {
		return f.provider.armor.insertPolicy(ctx, id, policy)
	}).WithID("create-policy")
}
