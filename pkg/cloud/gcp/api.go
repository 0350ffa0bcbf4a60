package gcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/compute/v1"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// apiBalancers is the installer's internal forwarding rule and its public one. Both
// layouts are always read: if one has no public rule, the other may still have one.
type apiBalancers struct {
	*provider
	memory memory
	ledger *json.RawMessage
	dirty  bool

	internal *compute.ForwardingRule
	// pool is the Terraform installer's regional frontend, and proxy the later installer's global one.
	pool, proxy *frontend
	targetsRead bool
	// readAt is when the rules were read. Plans go by it, and not by the clock.
	readAt time.Time

	// listMemory becomes the memory's Restriction once there is something to remember.
	listMemory *restrictionMemory

	restriction
	serving
}

var _ cloud.APICloser = (*provider)(nil)

// recall returns the balancers as the ledger remembers them, with nothing read yet.
func (p *provider) recall(ledger *json.RawMessage) (*apiBalancers, error) {
	a := &apiBalancers{provider: p, ledger: ledger, listMemory: &restrictionMemory{}}
	if len(*ledger) > 0 {
		if err := json.Unmarshal(*ledger, &a.memory); err != nil {
			return nil, fmt.Errorf("read the blueprint in the ledger: %w", err)
		}
	}
	infra := p.facts.InfraName
	a.pool = &frontend{
		scope: p.regional, frontendMemory: &a.memory.Regional, save: a.save,
		name: infra + "-api", targetCollection: "targetPools", addressName: infra + "-cluster-public-ip",
	}
	a.proxy = &frontend{
		scope: p.global, frontendMemory: &a.memory.Global, save: a.save,
		name: infra + "-apiserver", targetCollection: "targetTcpProxies", addressName: infra + "-apiserver",
	}
	return a, nil
}

// CloseAPI starts the deletion and does not wait for it. The next observation finds the operation in GCP's list.
func (p *provider) CloseAPI(ctx context.Context, remembered json.RawMessage) (sent bool, err error) {
	a, err := p.recall(&remembered)
	if err != nil {
		return false, err
	}
	var deletions errgroup.Group
	for _, f := range a.frontends() {
		if f.Exists {
			sent = true
			deletions.Go(func() error { return f.deleteUnread(ctx) })
		}
	}
	return sent, deletions.Wait()
}

func (p *provider) ObserveAPI(ctx context.Context, request cloud.APIRequest) (cloud.APIBalancers, error) {
	a, err := p.recall(request.Memory)
	if err != nil {
		return nil, err
	}
	a.dirty, a.wanted, a.readAt = request.Dirty, request.AllowList, time.Now()
	defer a.save()
	var reads errgroup.Group
	reads.Go(func() error { return a.readInternal(ctx, p.facts.InfraName+"-api-internal") })
	for _, f := range a.frontends() {
		reads.Go(func() error { return f.observe(ctx, request) })
	}
	if err := reads.Wait(); err != nil {
		return a, err
	}
	if err := a.observeAllowList(ctx, request.FindAllowList); err != nil || request.Urgent && a.Public() != nil {
		return a, err
	}
	return a, cmp.Or(a.pool.unread, a.proxy.unread)
}

func (a *apiBalancers) readInternal(ctx context.Context, name string) (err error) {
	if a.internal, err = a.regional.findRule(ctx, name); err != nil {
		return err
	}
	if a.internal == nil || !a.regional.links(a.internal.BackendService, "backendServices", name) {
		return publish.Refusef("there is no forwarding rule %[1]s that leads to the backend service %[1]s in %[2]s, "+
			"and the API cannot be changed without it; restore it first", name, a.status.Region)
	}
	return nil
}

func (a *apiBalancers) save() { *a.ledger, _ = json.Marshal(a.memory) } //nolint:errchkjson // It is plain data.

func (a *apiBalancers) frontends() []*frontend { return []*frontend{a.pool, a.proxy} }

// installed is the frontend that the cluster has, or nil if that is not known: the one with a
// rule, or else with a target.
func (a *apiBalancers) installed() *frontend {
	for _, evidence := range []func(*frontend) bool{
		func(f *frontend) bool { return f.rule != nil },
		func(f *frontend) bool { return f.targetLink != "" },
	} {
		if i := slices.IndexFunc(a.frontends(), evidence); i >= 0 {
			return a.frontends()[i]
		}
	}
	return nil
}

func (a *apiBalancers) Internal() cloud.Target { return cloud.Target{Address: a.internal.IPAddress} }

func (a *apiBalancers) Public() *cloud.Target {
	if f := a.installed(); f != nil && f.rule != nil {
		return &cloud.Target{Address: f.rule.IPAddress}
	}
	return nil
}

func (a *apiBalancers) Complete() bool { return a.pool.complete() || a.proxy.complete() }

func (a *apiBalancers) MachineEntry() *cloud.MachineEntry {
	if a.installed() != a.pool {
		return nil
	}
	return &cloud.MachineEntry{List: "targetPools", Name: a.pool.name, Value: fmt.Appendf(nil, "%q", a.pool.name), Outlives: true}
}

func (a *apiBalancers) Remember(inService bool) {
	defer a.save()
	a.inService = inService
	f := a.installed()
	if !f.complete() {
		return
	}
	// Without a record to go by, only a finished write shows that the address is in use.
	if inService && (!a.dirty || slices.Contains(a.Zones(), cloud.PublicZone)) {
		f.SpareAddress = false
	}
	if !f.Unlabelled && (inService || f.Blueprint == nil) {
		f.Blueprint = blueprintOf(f.rule)
	}
}

func (a *apiBalancers) PlanClose(plan *publish.Plan) error {
	defer plan.Remember(a.save)
	for _, f := range a.frontends() {
		f.planClose(plan)
	}
	for _, f := range a.frontends() {
		f.planRelease(plan, a.dirty)
	}
	a.forgetFailures(plan)
	if a.Public() == nil {
		plan.Remember(func() { a.memory.Unconfirmed = "" })
	}
	return nil
}

// forgetFailures keeps a failure that no longer matters from being held against a later operation.
func (a *apiBalancers) forgetFailures(plan *publish.Plan) {
	if len(plan.Steps) == 0 {
		plan.Remember(func() { a.pool.Failed, a.proxy.Failed = nil, nil })
	}
}
