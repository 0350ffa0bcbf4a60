package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/machines"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Memory is what the ledger keeps for the API endpoint.
type Memory struct {
	Cloud    json.RawMessage `json:"cloud,omitempty"`
	Machines machines.Memory `json:"machines,omitzero"`
	// WasPublic is true once a public balancer has been seen.
	WasPublic bool `json:"wasPublic,omitempty"`
	// AllowList is whom our rules let in when they were last read.
	AllowList []string `json:"allowList,omitempty"`
	// Inherited is a list that an earlier object left. While there is one, AllowList outlasts a close.
	Inherited []string `json:"inherited,omitempty"`
}

type planner struct {
	client  client.Client
	facts   cluster.Facts
	connect cloud.Connector
}

type view struct {
	publish.Request[Goal, Memory]
	planner
	dns  cloud.DNS
	host string

	balancers cloud.APIBalancers
	// restrictable is the same balancers, or nil on a cloud that has no allow-list for them.
	restrictable cloud.RestrictableBalancers
	// record is the one in the public zone, or nil if there is no such zone.
	// The private zone's always leads to the internal balancer.
	record       cloud.Record
	controlPlane *machines.ControlPlane
	// unread is why an urgent observation lacks the record or the control plane, and lookupErr
	// the record's part in that.
	unread, lookupErr error
}

func (p planner) Observe(ctx context.Context, request publish.Request[Goal, Memory]) (publish.View[Goal], error) {
	provider, err := p.connect(ctx)
	if err != nil {
		return nil, err
	}
	v := &view{Request: request, planner: p, dns: provider, host: "api." + p.facts.Domain}
	reading, stop := context.WithCancel(ctx)
	defer stop()
	awaitDependents := v.readDependents(reading)
	// CloseFromMemory may have run, and it leaves no mark in the ledger.
	lockdown := request.Goal.Lockdown || request.Was != nil && request.Was.Lockdown
	v.balancers, err = provider.ObserveAPI(ctx, cloud.APIRequest{
		Memory: &request.Memory.Cloud, Urgent: request.Urgent && request.Goal.Scope != v1alpha1.External, Lockdown: lockdown,
		Dirty: request.Dirty || lockdown && !request.Settled, AllowList: v.wantedList(), FindAllowList: v.findsList(),
	})
	if err != nil {
		stop()
		_ = awaitDependents()
		return nil, err
	}
	v.restrictable, _ = v.balancers.(cloud.RestrictableBalancers)
	if v.closesFirst() {
		defer time.AfterFunc(emergencyGrace, stop).Stop()
	}
	if v.unread = awaitDependents(); v.unread != nil && !v.closesFirst() {
		return nil, cmp.Or(v.withDNSAdvice(v.lookupErr), v.unread)
	}
	if v.balancers.Public() != nil {
		v.Memory.WasPublic = true
		v.balancers.Remember(v.serving())
	}
	return v, nil
}

// readDependents starts to read what names the public balancer: the record and the Machines.
func (v *view) readDependents(ctx context.Context) (wait func() error) {
	var reads errgroup.Group
	reads.Go(func() (err error) {
		v.controlPlane, err = machines.Observe(ctx, v.client, &v.Memory.Machines)
		v.controlPlane.Advice = v.emergencyAdvice
		return err
	})
	if slices.Contains(v.dns.Zones(), cloud.PublicZone) {
		reads.Go(func() error {
			v.record, v.lookupErr = v.dns.Lookup(ctx, cloud.PublicZone, v.host)
			return v.lookupErr
		})
	}
	return reads.Wait
}

// Met counts a half-built balancer as closed, so that an undo never completes one.
func (v *view) Met() Goal {
	if v.balancers.Complete() {
		return newGoal(v1alpha1.External, v.liveList())
	}
	if kept := v.liveList(); kept != nil {
		return newGoal(v1alpha1.Internal, kept)
	}
	// A closed API meets any list.
	return newGoal(v1alpha1.Internal, v.Goal.list())
}

func (v *view) serving() bool {
	return v.unread == nil && v.balancers.Complete() && (v.record == nil || v.record.LeadsTo(*v.balancers.Public()))
}

func (v *view) Plan() (publish.Plan, error) {
	plan := publish.Plan{Report: publish.Report{
		Host: v.host, Scope: v.Met().Scope, Address: v.balancers.Internal().Address,
	}}
	// The record moves only once the balancer serves. With no record to go by, only finished work shows that.
	plan.Report.Serving = v.serving() && (v.record != nil || !v.Dirty)
	if v.balancers.Complete() {
		plan.Report.Address = v.balancers.Public().Address
	}
	v.reportList(&plan.Report)
	plan.Remember(v.rememberList)
	var err error
	switch {
	case v.Goal.Scope == v1alpha1.External && v.unread != nil:
		err = v.planEmergencyList(&plan)
	case v.Goal.Scope == v1alpha1.External:
		err = v.planPublic(&plan)
	case v.Urgent:
		err = v.planEmergency(&plan)
	default:
		err = v.planPrivate(&plan)
	}
	v.planCleanUp(&plan)
	if v.opensToAll() && len(plan.Steps) > 0 && !plan.Reading() {
		// An undo could restore the list, but not take back the moment without it.
		plan.Steps[0] = plan.Steps[0].AfterCommit()
	}
	return plan, err
}

// planPrivate takes away everything that names the public balancer, and only then the balancer.
func (v *view) planPrivate(plan *publish.Plan) error {
	if v.record == nil && v.balancers.Public() != nil {
		plan.Warnf("%s is not in a public zone that the server manages: point it at %s yourself",
			v.host, v.balancers.Internal().Address)
	}
	v.planUnlink(plan)
	if err := v.balancers.PlanClose(plan); err != nil {
		return err
	}
	v.controlPlane.PlanResume(plan)
	return nil
}

// emergencyAdvice is the way past a machine set that cannot be suspended, while an ordinary close
// has yet to close the API.
func (v *view) emergencyAdvice() string {
	if v.Goal.Scope != v1alpha1.Internal || v.Urgent || v.balancers.Public() == nil {
		return ""
	}
	return "close the API without it, as an emergency: kubectl cloudingress private --hold REASON"
}

// withDNSAdvice adds the way past DNS to an error that keeps a complete public balancer from being closed.
func (v *view) withDNSAdvice(err error) error {
	if err == nil || v.Goal.Scope != v1alpha1.Internal || v.Urgent || !v.balancers.Complete() {
		return err
	}
	return fmt.Errorf("%w; to close the whole cluster without DNS: kubectl cloudingress lockdown REASON", err)
}

// planUnlink takes the public balancer out of the record and the Machines.
func (v *view) planUnlink(plan *publish.Plan) {
	plan.Add(v.pointInwards()...)
	if entry := v.balancers.MachineEntry(); entry != nil && entry.Outlives {
		v.controlPlane.PlanRealign(plan, entry)
	} else {
		v.controlPlane.PlanEdits(plan, entry, false)
	}
}

func (v *view) pointInwards() []publish.Step {
	internal := v.balancers.Internal()
	if v.record == nil || v.record.LeadsTo(internal) {
		return nil
	}
	says := fmt.Sprintf("point %s at the internal load balancer", v.host)
	return []publish.Step{publish.Change(says, func(ctx context.Context) error {
		return v.withDNSAdvice(v.record.Point(ctx, internal))
	}).WithID("point-inwards")}
}

// planPublic builds the balancer, and moves the name only once it serves.
func (v *view) planPublic(plan *publish.Plan) error {
	if v.record == nil && !v.facts.SelfHostedDNS && !v.Memory.WasPublic {
		return publish.Refusef("the cluster has no public DNS zone for %s, as when it was installed private; "+
			"set spec.publicZone in dnses.config.openshift.io/cluster first", v.host)
	}
	var opening publish.Plan
	if err := v.balancers.PlanOpen(&opening); err != nil {
		return err
	}
	list, err := v.planList()
	if err != nil {
		return err
	}
	// Either may yet refuse after a read, so reads come before any change.
	if list.Reading() && !opening.Reading() {
		plan.Append(list)
		return nil
	} else if !opening.Reading() || v.balancers.Complete() && !v.rebuilds() {
		plan.Append(list)
	}
	if (!v.balancers.Complete() || v.rebuilds()) && !opening.Reading() {
		if v.record == nil {
			plan.Warnf("%s is not in a public zone that the server manages: "+
				"point it yourself at the address that status will show", v.host)
		}
		// If the balancer was lost, the name leads nowhere until the new one is up.
		plan.Add(v.pointInwards()...)
	}
	plan.Append(opening)
	plan.Report.Unconfirmed = append(plan.Report.Unconfirmed, opening.Report.Unconfirmed...)
	v.controlPlane.PlanEdits(plan, v.balancers.MachineEntry(), true)
	// The set's operator may be down, and must not keep the name from moving.
	// Nor need the suspension outlast a long wait.
	if serving := v.planServing(); serving.Waiting() {
		v.controlPlane.PlanResume(plan)
		plan.Append(serving)
	} else {
		plan.Append(serving)
		v.controlPlane.PlanResume(plan)
	}
	return nil
}

// planServing waits until the public balancer serves, and then moves the name and restores its protection.
func (v *view) planServing() (plan publish.Plan) {
	serves := v.serving() && !v.rebuilds()
	if v.record == nil || !serves {
		v.balancers.PlanServing(&plan)
	}
	if v.record != nil && !serves {
		says := fmt.Sprintf("point %s at the public load balancer", v.host)
		plan.Add(publish.Change(says, func(ctx context.Context) error {
			return v.record.Point(ctx, *v.balancers.Public())
		}).WithID("point-outwards").AfterCommit())
	}
	if balancers, ok := v.balancers.(cloud.ProtectedBalancers); ok {
		balancers.PlanProtection(&plan)
	}
	return plan
}
