package ingress

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/pkg/balancer"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// In a wait, the time between two reads of the cloud grows from the first to the slowest.
const firstPoll, slowestPoll = 250 * time.Millisecond, time.Second

// confirmed is what the cloud last showed of a router.
type confirmed struct {
	// Healthy is the address of the balancer in which a healthy target was seen. From
	// then on the router's pods tell, so that a cluster at rest asks the cloud less.
	Healthy string `json:"healthy,omitempty"`
	// Live is the address and the allow-list that were last seen to be all in order.
	Live string `json:"live,omitempty"`
	// Interim is an allow-list on the way to the one whose digest is InterimFor.
	Interim    []string `json:"interim,omitempty"`
	InterimFor string   `json:"interimFor,omitempty"`
}

// confirm checks in the cloud what the backend's objects say is done. No failure of it refuses a write: a router can be
// closed while the cloud is down. The backend's plan has only waits left, which come after our reads and changes.
func (v *view) confirm(plan *publish.Plan) {
	lb, wildcard := v.views[0].Balancer()
	if v.Goal.Intent != router.Published || !lb.Serves(v.Goal.Scope) {
		return
	}
	ours := publish.Plan{Report: plan.Report}
	if !v.planInterim(&ours, lb) {
		v.planCloud(&ours, lb, wildcard)
	}
	if !ours.OnlyWaits() {
		plan.Steps, ours.Steps = ours.Steps, plan.Steps
	}
	plan.Append(ours)
	plan.Report = ours.Report
}

// planCloud adds what remains until the cloud shows the router as its Service does. Wildcard may be "".
func (v *view) planCloud(plan *publish.Plan, lb *router.Balancer, wildcard string) {
	if v.reading == nil || v.reading.address != lb.Address() {
		read := func(ctx context.Context) error { v.read(ctx, lb, wildcard); return nil }
		plan.Add(publish.Read("read the router's load balancer in the cloud", read).WithID("read-cloud").AfterCommit())
		return
	}
	poll := func(ctx context.Context) error {
		if time.Since(v.reading.at) < min(time.Duration(v.polls+1)*firstPoll, slowestPoll) {
			return nil
		}
		v.polls++
		if err := lb.Read(ctx, v.client, lb.Service.Name); err != nil || lb.Address() == "" {
			return err
		}
		v.read(ctx, lb, wildcard)
		return nil
	}
	switch r := v.reading; {
	case r.err != nil:
		v.planUnread(plan, lb, poll)
	case r.gone:
		addAfterCommit(plan, balancer.Rebuild(v.client, lb.Service, lb.LastSync()))
		plan.Add(lb.Await("a new load balancer for the router "+v.Name, poll).WithID("await-new-balancer"))
	default:
		v.planRead(plan, lb, wildcard, poll)
	}
}

func addAfterCommit(plan *publish.Plan, steps []publish.Step) {
	for _, step := range steps {
		plan.Add(step.AfterCommit())
	}
}

func (v *view) planUnread(plan *publish.Plan, lb *router.Balancer, poll func(context.Context) error) {
	err := v.reading.err
	// A failed read says nothing against a router that was in order, and that nobody has changed since.
	if wasLive := v.Settled && v.confirmed.Live == stateOf(lb); !balancer.Forbidden(err) && !wasLive {
		what := "the cloud to confirm the load balancer of the router " + v.Name
		plan.Add(router.Await(what, poll).WithID("await-cloud").Failing(err))
		return
	}
	plan.Report.Unconfirmed = append(plan.Report.Unconfirmed, balancer.NotConfirmed("the load balancer", err))
	if len(plan.Report.Ranges) > 0 {
		plan.Report.AllowListEnforced = metav1.ConditionUnknown
		plan.Report.AllowListMessage = balancer.NotConfirmed("the allow-list", err)
	}
	if lb.LastSync().Err != nil && balancer.Forbidden(err) {
		what := "the cloud controller to update the load balancer of the router " + v.Name
		plan.Add(lb.Await(what, poll).WithID("await-sync"))
	}
}

func (v *view) planRead(plan *publish.Plan, lb *router.Balancer, wildcard string, poll func(context.Context) error) {
	r := v.reading
	r.allowList.Report(&plan.Report)
	r.health.Report(&plan.Report)
	if r.recordsErr != nil {
		plan.Report.Unconfirmed = append(plan.Report.Unconfirmed,
			balancer.NotConfirmed("the record "+wildcard, r.recordsErr))
	}
	if !r.allowList.Known() {
		addAfterCommit(plan, balancer.Recheck(v.client, lb.Service, lb.LastSync()))
	}
	follows := r.allowList.Follows(lb.Ranges())
	if !follows && v.FindsDrift() && v.confirmed.Live == stateOf(lb) {
		addAfterCommit(plan, balancer.RestoreRules(v.client, lb.Service, lb.LastSync()))
		if len(plan.Steps) > 0 {
			return
		}
	}
	if !follows || !r.allowList.Known() && lb.LastSync().Err != nil {
		what := "the cloud controller to apply the allow-list of the router " + v.Name
		plan.Add(lb.Await(what, poll).WithID("await-ranges"))
	}
	if r.health.Confirmed() {
		plan.Remember(func() { v.confirmed.Healthy = r.address })
	}
	if v.confirmed.Healthy != r.address && !r.health.Serves() {
		what := "the load balancer of the router " + v.Name + " to have a healthy target"
		plan.Add(router.Await(what, poll).WithID("await-target"))
	}
	if len(r.staleZones) > 0 {
		plan.Add(router.Await(fmt.Sprintf("the ingress operator to point %s at the router %s in the %s zone",
			wildcard, v.Name, strings.Join(r.staleZones, " and the ")), poll).WithID("await-zones"))
	}
	var live string
	if len(plan.Steps) == 0 {
		live = stateOf(lb)
	}
	plan.Remember(func() { v.confirmed.Live = live })
}

func stateOf(lb *router.Balancer) string { return lb.Address() + " " + digest(lb.Ranges()) }

// digest is short whatever the list's length, since it goes into the ledger.
func digest(ranges []string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(ranges, ","))))
}
