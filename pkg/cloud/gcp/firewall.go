package gcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/api/compute/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// The installer lets everyone reach the masters' port 6443, at any address, with the default priority of 1000.
// That rule also serves the API and the nodes, so it stays. Two rules for the admin endpoint's address go before it.
const (
	allowPriority = 900
	denyPriority  = 950
	guardedPort   = 6443

	ruleDescription = "Enforces the allow-list of an API endpoint. Managed by cloud-ingress-apiserver."
	deleteRuleID    = "delete-rule"
)

var firewallPermissions = []string{"compute.firewalls.create", "compute.firewalls.update", "compute.networks.updatePolicy"}

// firewall is one endpoint's pair of rules, among all the others.
type firewall struct {
	globalChanges
	provider            *provider
	allowName, denyName string

	rules firewallRules
	// unreadable and forbidden say that we may not read rules, or write them.
	unreadable, forbidden error
	permissionsChecked    bool
}

func (p *provider) ObserveFirewall(ctx context.Context, request cloud.FirewallRequest) (cloud.Firewall, error) {
	f, err := p.observeFirewall(ctx, rulePrefix(p.facts.InfraName, request.Name), request.Memory, request.Dirty)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (p *provider) observeFirewall(ctx context.Context, prefix string, memory *cloud.FirewallMemory, dirty bool) (*firewall, error) {
	f := &firewall{provider: p, allowName: prefix + "-allow", denyName: prefix + "-deny"}
	f.globalChanges = globalChanges{
		FirewallMemory: memory, subject: "the endpoint's firewall rules", permission: "compute.firewalls.update", reread: f.Refresh,
		scope: func(ctx context.Context) (scope, error) {
			project, _, err := p.findNetwork(ctx)
			return p.services.globalScope(project), err
		},
		concerns: func(s scope, link string) bool {
			return s.links(link, "firewalls", f.allowName) || s.links(link, "firewalls", f.denyName)
		},
	}
	// Operations come first: one that ended after the rules were read would be missed by both reads.
	if err := f.readOperations(ctx, dirty); err != nil && !cloud.Is(err, cloud.Denied) {
		return nil, err
	}
	return f, f.Refresh(ctx)
}

// rulePrefix begins with the infrastructure name, by which the installer finds what to destroy.
func rulePrefix(infra, label string) string {
	prefix := infra + "-admin-" + label
	if room := validation.DNS1035LabelMaxLength - len("-allow"); len(prefix) > room {
		hash := fmt.Sprintf("-%.4x", sha256.Sum256([]byte(label)))
		return prefix[:room-len(hash)] + hash
	}
	return prefix
}

func (f *firewall) Refresh(ctx context.Context) error {
	rules, err := f.provider.readFirewall(ctx)
	switch {
	case cloud.Is(err, cloud.Denied):
		f.unreadable = err
	case err != nil:
		return err
	default:
		f.rules, f.unreadable = rules, nil
	}
	return nil
}

func (f *firewall) Sources(service cloud.ServiceBalancer) (cloud.Sources, error) {
	return f.rules.sources(service, f.allowName), f.unreadable
}

func (f *firewall) Forbidden() error {
	if f.unreadable == nil && f.rules.network == "" {
		return errors.New("the cluster's network is not known, because its internal API balancer is missing")
	}
	return cmp.Or(f.unreadable, f.forbidden)
}

// outdated lists the allow rule first, or the deny rule would shut out the listed clients too.
func (f *firewall) outdated(address string, ranges []string) []*compute.Firewall {
	allow := f.newRule(f.allowName, allowPriority, address, ranges)
	allow.Allowed = []*compute.FirewallAllowed{{IPProtocol: "tcp", Ports: []string{strconv.Itoa(guardedPort)}}}
	return slices.DeleteFunc([]*compute.Firewall{allow, f.denyRule(address)}, func(wanted *compute.Firewall) bool {
		return sameRule(f.rules.named(wanted.Name), wanted)
	})
}

func (f *firewall) denyRule(address string) *compute.Firewall {
	deny := f.newRule(f.denyName, denyPriority, address, []string{everyone})
	deny.Denied = []*compute.FirewallDenied{{IPProtocol: "tcp", Ports: []string{strconv.Itoa(guardedPort)}}}
	return deny
}

func (f *firewall) PlanRestrict(plan *publish.Plan, address string, ranges []string) {
	outdated := f.outdated(address, ranges)
	if cause := f.Forbidden(); cause != nil {
		// Rules from a time when we could write them override the cloud controller's.
		if len(outdated) > 0 && sameRule(f.rules.named(f.denyName), f.denyRule(address)) {
			what := "the firewall rule " + f.allowName + " to have the allow-list"
			plan.Add(publish.Pending(what).WithID("await-firewall").Failing(cause).AfterCommit())
		}
		return
	}
	f.planWait(plan)
	if len(outdated) > 0 && !f.permissionsChecked {
		says := "check the permissions for firewall rules"
		plan.Add(publish.Read(says, f.checkPermissions).WithID("check-permissions").AfterCommit())
	}
	for _, wanted := range outdated {
		plan.Add(f.writing(wanted))
	}
}

func (f *firewall) newRule(name string, priority int64, address string, sources []string) *compute.Firewall {
	return &compute.Firewall{
		Name: name, Description: ruleDescription, Network: f.rules.network, Direction: "INGRESS", Priority: priority,
		SourceRanges: sources, DestinationRanges: []string{address + "/32"},
	}
}

func sameRule(found, wanted *compute.Firewall) bool {
	return found != nil && !found.Disabled && found.Priority == wanted.Priority &&
		len(found.TargetTags)+len(found.TargetServiceAccounts) == 0 &&
		allows(found, guardedPort) == allows(wanted, guardedPort) && denies(found, guardedPort) == denies(wanted, guardedPort) &&
		slices.Equal(found.DestinationRanges, wanted.DestinationRanges) &&
		sets.New(found.SourceRanges...).Equal(sets.New(wanted.SourceRanges...))
}

// checkPermissions spares a cluster that lacks them a refused write at every resync.
// With no answer, the write will tell.
func (f *firewall) checkPermissions(ctx context.Context) error {
	f.permissionsChecked = true
	if missing := f.provider.missingPermissions(ctx, f.rules.project, firewallPermissions); len(missing) > 0 {
		f.forbidden = fmt.Errorf("the server may not write firewall rules; grant the permissions %s in the project %s",
			strings.Join(missing, ", "), f.rules.project)
	}
	return nil
}

func (f *firewall) writing(wanted *compute.Firewall) publish.Step {
	verb, write := "create", f.provider.services.insertFirewall
	if f.rules.named(wanted.Name) != nil {
		verb, write = "update", f.provider.services.updateFirewall
	}
	purpose := "lets in the listed ranges"
	if len(wanted.Denied) > 0 {
		purpose = "keeps out everyone who is not listed"
	}
	return publish.Change(fmt.Sprintf("%s the firewall rule %s, which %s", verb, wanted.Name, purpose), func(ctx context.Context) error {
		err := f.start(ctx, "compute.firewalls."+verb, func(ctx context.Context, id string) (*compute.Operation, error) {
			return write(ctx, f.rules.project, id, wanted)
		})
		if failure, ok := errors.AsType[*cloud.Error](err); ok && failure.Fault == cloud.Denied {
			f.forbidden = fmt.Errorf("the server may not write firewall rules; %s in the project %s", failure.Fix, f.rules.project)
			return nil
		}
		return err
	}).WithID("write-rule", wanted.Name).AfterCommit()
}

func (f *firewall) PlanRemove(plan *publish.Plan) {
	if f.unreadable == nil {
		f.planDelete(plan, f.denyName, f.allowName)
	}
}

func (f *firewall) planDelete(plan *publish.Plan, names ...string) {
	f.planWait(plan)
	for _, name := range names {
		if f.rules.named(name) == nil {
			continue
		}
		plan.Add(publish.Change("delete the firewall rule "+name, func(ctx context.Context) error {
			return f.start(ctx, "compute.firewalls.delete", func(ctx context.Context, id string) (*compute.Operation, error) {
				return f.provider.services.deleteFirewall(ctx, f.rules.project, id, name)
			})
		}).WithID(deleteRuleID, name).AfterCommit())
	}
}
