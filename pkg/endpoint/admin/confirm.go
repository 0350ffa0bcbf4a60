package admin

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/pkg/balancer"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

const (
	// pollInterval is the least time between two reads of one thing in the cloud, unless an Event says that it
	// has changed.
	pollInterval = time.Second
	// eventTimeout bounds the wait for an Event, which may have been dropped.
	eventTimeout = 30 * time.Second
)

// inspection is the balancer as read in depth.
type inspection struct {
	health balancer.Health
	// allowList is not read where the firewall has the answer.
	allowList balancer.AllowList

	readAt time.Time
	// sync is the cloud controller's word before the read.
	sync string
}

func (v *view) inspect(ctx context.Context) error {
	read := inspection{readAt: time.Now(), sync: v.sync.Version}
	var reads errgroup.Group
	reads.Go(func() (err error) { read.health, err = balancer.ReadHealth(ctx, v.lb.Found); return err })
	if _, hasFirewall := v.provider.(cloud.FirewallProvider); !hasFirewall {
		reads.Go(func() (err error) { read.allowList, err = balancer.NewAllowList(v.lb.Found.Sources(ctx)); return err })
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	v.inspection = &read
	return nil
}

// reinspect reads the Service, and then all that the cloud controller may have changed.
func (v *view) reinspect(ctx context.Context) error {
	if err := v.refresh(ctx); err != nil || v.lb.Found == nil {
		return err
	}
	if last := v.inspection; last != nil && last.sync == v.sync.Version && time.Since(last.readAt) < pollInterval {
		return nil
	}
	if v.firewall != nil {
		if err := v.firewall.Refresh(ctx); err != nil {
			return err
		}
	}
	return v.inspect(ctx)
}

// allowList needs an inspection.
func (v *view) allowList() balancer.AllowList {
	if v.firewall == nil {
		return v.inspection.allowList
	}
	list, _ := balancer.NewAllowList(v.firewall.Sources(identityOf(v.service))) // It fails only for lack of a permission.
	return list
}

// nextRanges is the list that the Service is to have now: the goal's, or one on the way there.
func (v *view) nextRanges() []string {
	if v.inspection == nil || v.lb.Found == nil {
		return v.Goal.Ranges
	}
	return balancer.NextList(v.allowList().Listed(), v.Goal.Ranges, cloud.TraitsOf(v.facts.Platform).MaxRanges(1))
}

func (v *view) noteNewList() {
	v.syncBeforeChange = new(v.sync.Version)
	if v.inspection != nil && !v.allowList().Known() {
		v.Memory.Unconfirmed = &unconfirmed{Sync: v.sync.Version, Until: time.Now().Add(eventTimeout)}
	}
}

// reportedFailure words a wait. What was reported before our own change says nothing of it.
func (v *view) reportedFailure() error {
	if v.syncBeforeChange != nil && *v.syncBeforeChange == v.sync.Version {
		return nil
	}
	return v.sync.Err
}

// freshFailure is the cloud controller's answer to our own change. It ends a wait
// for something that the cloud does not show, so that the write can be undone.
func (v *view) freshFailure() error {
	if v.syncBeforeChange == nil || v.sync.Manual {
		return nil
	}
	return v.reportedFailure()
}

// planConfirmation adds the waits that remain until the cloud shows a working endpoint.
func (v *view) planConfirmation(plan *publish.Plan) error {
	if v.inspection == nil {
		says := "read the state of its load balancer"
		plan.Add(publish.Read(says, v.reinspect).WithID("inspect-balancer").AfterCommit())
		return nil
	}
	if !v.listIsLive() {
		if err := v.freshFailure(); err != nil {
			return err
		}
		v.planListLive(plan)
	}
	if !v.inspection.health.Serves() {
		what := "its load balancer to have a healthy target"
		plan.Add(publish.Await(what, syncTimeout, v.reinspect).WithID("await-target").AfterCommit())
	}
	if v.propagating() {
		wait := "its records to reach every name server"
		if v.propagation.readAt.IsZero() {
			plan.Add(publish.Read("ask about "+wait, v.readPropagation).WithID("read-propagation").AfterCommit())
		}
		plan.Add(publish.Await(wait, syncTimeout, v.readPropagation).WithID("await-propagation").AfterCommit())
	}
	if err := v.propagation.forbidden; err != nil {
		plan.Warnf("%s: %s", v.host, balancer.NotConfirmed("that its records have spread", err))
	}
	return nil
}

// planListLive waits for the cloud to follow the Service's list, and prompts its controller if nothing else will.
func (v *view) planListLive(plan *publish.Plan) {
	if !v.allowList().Known() {
		plan.Add(balancer.Recheck(v.client, v.service, v.sync)...)
	} else if v.FindsDrift() && v.syncBeforeChange == nil {
		plan.Add(balancer.RestoreRules(v.client, v.service, v.sync)...)
	}
	const what = "the cloud controller to apply the allow-list"
	plan.Add(publish.Await(what, syncTimeout, v.reinspect).WithID("await-ranges").InFlight().Failing(v.reportedFailure()))
}

func (v *view) listIsLive() bool {
	if list := v.allowList(); list.Known() {
		return list.Follows(v.service.Spec.LoadBalancerSourceRanges)
	}
	return v.Memory.Unconfirmed == nil && v.sync.Err == nil
}

func (v *view) reportEvidence(report *publish.Report) {
	v.inspection.health.Report(report)
	v.allowList().Report(report)
	if v.firewall == nil || v.firewall.Forbidden() == nil || report.AllowListEnforced == metav1.ConditionTrue {
		return
	}
	if report.AllowListEnforced == metav1.ConditionUnknown {
		// Without rules of ours, the installer's own lets everyone in to a public install.
		report.AllowListEnforced = metav1.ConditionFalse
		report.AllowListMessage = "the server can neither read nor write the firewall rules that enforce it. " +
			report.AllowListMessage
		return
	}
	report.AllowListMessage += "; " + v.firewall.Forbidden().Error()
}
