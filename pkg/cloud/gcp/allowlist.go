package gcp

import (
	"context"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

var _ cloud.RestrictableBalancers = (*apiBalancers)(nil)

// filter keeps an allow-list in front of one layout's forwarding rule. Its methods do no I/O, but for check.
type filter interface {
	admitted() cloud.Sources
	// exists reports whether anything of ours is there, or is being made.
	exists() bool
	// check refuses a list that could only be applied in part, or would undo someone else's.
	check(context.Context) error
	// planRestrict has no steps for the time being if it needs an address that is yet to be reserved.
	planRestrict(plan *publish.Plan, ranges []string) error
	planLift(*publish.Plan)
	// planCleanUp deletes all that the ranges do not need, which without any is everything.
	planCleanUp(plan *publish.Plan, ranges []string)
}

// restriction is the state of the API's allow-list.
type restriction struct {
	// wanted is nil if the API is to be private, or open to all.
	wanted *cloud.APIAllowList
	// filter is nil if it was not read, or the cluster has no public frontend.
	filter filter
	// listUnread is true if a close has gone on without reading it.
	listUnread  bool
	listChecked bool
}

// restrictionMemory is in the ledger from just before we make anything for the list until all of that is gone.
type restrictionMemory struct {
	cloud.FirewallMemory
	// Opening is when a forwarding rule was about to be made, with no outcome known.
	Opening time.Time `json:"opening,omitzero"`
}

// observeAllowList costs a cluster that has no list nothing, unless it is asked to find one.
// Without a list to keep, it never fails.
func (a *apiBalancers) observeAllowList(ctx context.Context, find bool) error {
	switch {
	case a.wanted != nil:
		return a.readFilter(ctx)
	case !a.expectsFilter() && (!find || a.Public() == nil):
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, cloud.UrgentTimeout)
	defer cancel()
	err := a.readFilter(ctx)
	a.listUnread = err != nil && (a.expectsFilter() || !cloud.Is(err, cloud.Denied))
	return nil
}

func (a *apiBalancers) expectsFilter() bool { return a.wanted != nil || a.memory.Restriction != nil }

func (a *apiBalancers) readFilter(ctx context.Context) (err error) {
	if a.Public() == nil {
		if err := a.readParts(ctx); err != nil {
			return err
		}
	}
	if a.memory.Restriction != nil {
		a.listMemory = a.memory.Restriction
	}
	var found filter
	switch a.installed() {
	case a.pool:
		found, err = a.observeAPIFirewall(ctx)
	case a.proxy:
		found, err = a.observeArmor(ctx)
	}
	if err != nil {
		return err
	}
	a.filter, a.listUnread = found, false
	if found != nil && found.exists() {
		a.memory.Restriction = a.listMemory
	}
	return nil
}

func (a *apiBalancers) Admitted() (cloud.Sources, bool) {
	if a.filter == nil {
		return cloud.Sources{}, !a.listUnread
	}
	return a.filter.admitted(), true
}

// Rebuilds is false: neither filter is part of the forwarding rule.
func (*apiBalancers) Rebuilds() bool { return false }

func (a *apiBalancers) PlanAllowList(plan *publish.Plan) error {
	defer plan.Remember(a.save)
	switch {
	case a.listUnread:
		plan.Add(a.readingFilter())
	case a.filter == nil:
	case a.wanted == nil:
		a.filter.planLift(plan)
	default:
		return a.planRestrict(plan)
	}
	return nil
}

func (a *apiBalancers) planRestrict(plan *publish.Plan) error {
	var changes publish.Plan
	if err := a.filter.planRestrict(&changes, a.wanted.Ranges); err != nil {
		return err
	}
	needsCheck := !a.filter.exists() || !changes.OnlyWaits() && !a.wanted.Urgent
	if needsCheck && !a.listChecked {
		plan.Add(publish.Read("check that the API can be restricted", func(ctx context.Context) error {
			a.listChecked = true
			return a.filter.check(ctx)
		}).WithID("check-allow-list"))
		return nil
	}
	plan.Remember(func() { a.memory.Restriction = a.listMemory })
	if f := a.installed(); len(changes.Steps) == 0 && f != nil && f.rule == nil && f.address != nil && f.Running == nil {
		plan.Remember(func() { a.listMemory.Opening = time.Now() })
	}
	plan.Append(changes)
	return nil
}

func (a *apiBalancers) readingFilter() publish.Step {
	return publish.Read("read the API's allow-list", a.readFilter).WithID("read-allow-list")
}

func (a *apiBalancers) PlanCleanUp(plan *publish.Plan) {
	defer plan.Remember(a.save)
	if a.Public() != nil {
		plan.Remember(func() { a.listMemory.Opening = time.Time{} })
	}
	switch {
	case a.memory.Restriction == nil:
	case a.listUnread:
		plan.Add(a.readingFilter().AfterCommit())
	case a.filter == nil:
	case a.wanted != nil:
		a.filter.planCleanUp(plan, a.wanted.Ranges)
	case a.Public() == nil && a.readAt.Sub(a.listMemory.Opening) < publish.SettleTime:
		// Should that rule still arrive, it must not be open to all.
		plan.Add(publish.Pending("GCP to show whether the public forwarding rule was made").WithID("await-rule").AfterCommit())
	case a.filter.exists():
		a.filter.planCleanUp(plan, nil)
	case !a.dirty: // Until then, a create that got no answer may yet arrive.
		plan.Remember(func() { a.memory.Restriction = nil })
	}
}

// checkGranted goes on if Resource Manager does not answer. The first write then tells.
func (p *provider) checkGranted(ctx context.Context, project string, permissions []string) error {
	if missing := p.missingPermissions(ctx, project, permissions); len(missing) > 0 {
		return publish.Refusef("the server may not keep an allow-list for it; grant the permissions %s in the project %s",
			strings.Join(missing, ", "), project)
	}
	return nil
}

// missingPermissions is empty if there is no answer in time.
func (p *provider) missingPermissions(ctx context.Context, project string, permissions []string) []string {
	ctx, cancel := context.WithTimeout(ctx, cloud.UrgentTimeout)
	defer cancel()
	granted, err := call(ctx, "resourcemanager.projects.testIamPermissions", func(ctx context.Context) ([]string, error) {
		return p.services.granted(ctx, project, permissions)
	})
	if err != nil {
		return nil
	}
	return sets.List(sets.New(permissions...).Delete(granted...))
}
