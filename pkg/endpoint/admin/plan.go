package admin

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/balancer"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

const (
	addressTimeout = 10 * time.Second
	syncTimeout    = 4 * time.Second
)

func (v *view) Plan() (publish.Plan, error) {
	plan := publish.Plan{Report: v.report()}
	if v.Goal.RangesOnly {
		v.planRangesOnly(&plan)
		return plan, nil
	}
	if v.Urgent {
		plan.Steps = v.closing()
		if len(plan.Steps) > 0 {
			v.rememberName(&plan)
			return plan, nil
		}
	}
	if v.unread != nil {
		return v.planWithoutRecords(plan)
	}
	if v.Goal.Absent {
		v.planRemoval(&plan)
		return plan, nil
	}
	if err := v.takeOwnership(&plan); err != nil {
		return plan, err
	}
	v.planService(&plan)
	if v.lb.Found == nil || !v.hasLiveService() {
		if err := v.freshFailure(); err != nil {
			return plan, err
		}
		v.planBalancer(&plan)
	}
	v.planRecords(&plan)
	v.planFirewall(&plan)
	if len(plan.Steps) > 0 {
		if v.isDown() {
			plan.Steps[0] = plan.Steps[0].AfterCommit() // An undo could not take it down again.
		}
		return plan, nil
	}
	err := v.planConfirmation(&plan)
	return plan, err
}

// closing is the step, if there is one, that an emergency takes before anything else.
func (v *view) closing() []publish.Step {
	switch {
	case !v.ownsService() || !v.hasLiveService():
	case v.isHandingOver() && v.successor == successorUnknown:
		return []publish.Step{v.deletion()} // Its successor is no longer wanted.
	case v.Goal.Successor != "":
		if ranges, narrower := v.rangesWithinSuccessor(); narrower {
			return []publish.Step{v.reshaping(ranges)}
		}
	case v.Goal.Absent:
		return []publish.Step{v.deletion()}
	case v.outOfShape():
		return []publish.Step{v.reshaping(v.nextRanges())}
	}
	return nil
}

func (v *view) planRangesOnly(plan *publish.Plan) {
	// Only a Service with a balancer may have a list.
	if !v.ownsService() || !v.hasLiveService() || v.service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return
	}
	if v.outOfShape() {
		plan.Add(v.reshaping(v.nextRanges()))
	}
	if address := cluster.Address(v.service); v.firewall != nil && address != "" {
		v.firewall.PlanRestrict(plan, address, v.Goal.Ranges)
	}
	switch {
	case len(plan.Steps) > 0:
	case v.unread != nil:
		plan.Add(publish.Pending("the cloud to confirm the allow-list").WithID("await-cloud").Failing(v.unread))
	case v.lb.Found != nil && v.inspection != nil && !v.listIsLive():
		v.planListLive(plan)
	}
}

// planWithoutRecords is all that can be done while part of the cloud does not answer.
func (v *view) planWithoutRecords(plan publish.Plan) (publish.Plan, error) {
	if v.successor == successorComing && v.ownsService() && v.hasLiveService() {
		v.planHandover(&plan)
	} else {
		plan.Add(v.closing()...)
	}
	if v.firewall != nil && !v.Goal.Absent && v.ownsService() && cluster.Address(v.service) != "" {
		v.firewall.PlanRestrict(&plan, cluster.Address(v.service), v.Goal.Ranges)
	}
	if len(plan.Steps) > 0 {
		return plan, nil
	}
	return plan, fmt.Errorf("its Service is as asked, but its records could not be checked: %w", v.unread)
}

func (v *view) hasLiveService() bool { return v.service != nil && v.service.DeletionTimestamp == nil }

func (v *view) outOfShape() bool {
	wanted := v.service.DeepCopy()
	v.reshape(wanted, v.nextRanges())
	return !equality.Semantic.DeepEqual(wanted, v.service)
}

func (v *view) reshape(service *corev1.Service, ranges []string) {
	if v.Goal.RangesOnly || v.Goal.Absent {
		service.Spec.LoadBalancerSourceRanges = ranges
	} else {
		v.shape(service, ranges)
	}
}

func (v *view) reshaping(ranges []string) publish.Step {
	says := fmt.Sprintf("update the Service %s/%s, to let in %s", Namespace, v.Name, exposure.Brief(ranges))
	if !slices.Equal(ranges, v.Goal.Ranges) && !v.Goal.Absent {
		says += " for now: the old and the new ranges do not fit in its security group together"
	}
	return publish.Change(says, func(ctx context.Context) error {
		return v.update(ctx, ranges)
	}).WithID("update-service", exposure.Brief(ranges))
}

func (v *view) deletion() publish.Step {
	return publish.Change(fmt.Sprintf("delete the Service %s/%s", Namespace, v.Name), v.delete).WithID("delete-service")
}

func (v *view) report() publish.Report {
	report := publish.Report{Host: v.host}
	if !v.ownsService() {
		return report
	}
	report.Ranges = v.service.Spec.LoadBalancerSourceRanges
	report.Address = cluster.Address(v.service)
	if report.Address != "" {
		report.Scope = cloud.TraitsOf(v.facts.Platform).Scope(v.service.Annotations)
	}
	if v.lb.Found == nil || v.inspection == nil || !v.hasLiveService() || isGated(v.service) {
		return report
	}
	v.reportEvidence(&report)
	named := len(v.records.Stale(v.lb.Found)) == 0 && !v.propagating()
	report.Serving = report.Scope == v1alpha1.External && named && v.inspection.health.Serves() &&
		v.allowList().AdmitsAny(report.Ranges)
	return report
}

func (v *view) takeOwnership(plan *publish.Plan) error {
	if v.service != nil && !v.ownsService() {
		return publish.Refusef("the Service %s/%s belongs to someone else; "+
			"choose another dnsName, or remove that Service",
			Namespace, v.Name)
	}
	if err := v.records.Refusal(""); err != nil && !v.ownsName() {
		return err
	}
	v.rememberName(plan)
	if v.service != nil {
		plan.Remember(func() { v.Memory.Service = v.service.UID })
	}
	return nil
}

func (v *view) planService(plan *publish.Plan) {
	if v.hasLiveService() {
		if next := v.nextRanges(); v.outOfShape() {
			plan.Add(v.reshaping(next))
			if !slices.Equal(next, v.Goal.Ranges) {
				plan.Add(v.reshaping(v.Goal.Ranges))
			}
		}
		return
	}
	if v.service != nil {
		what := "the previous load balancer to be removed"
		plan.Add(publish.Await(what, syncTimeout, v.refresh).WithID("await-old-balancer"))
	}
	says := fmt.Sprintf("create the Service %s/%s, which lets in %s", Namespace, v.Name, exposure.Brief(v.Goal.Ranges))
	plan.Add(publish.Change(says, v.create).WithID("create-service"))
}

func (v *view) create(ctx context.Context) error {
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: v.Name}}
	v.shape(service, v.Goal.Ranges)
	v.gateForNewAddress(service)
	if err := v.client.Create(ctx, service); err != nil {
		return err
	}
	v.service, v.sync, v.lb, v.inspection = service, cluster.Sync{}, balancer.Finder{}, nil
	v.created, v.syncBeforeChange = true, new("")
	return nil
}

func (v *view) update(ctx context.Context, ranges []string) error {
	before := v.service.Spec.LoadBalancerSourceRanges
	err := cluster.Patch(ctx, v.client, v.service, func(service *corev1.Service) error {
		v.reshape(service, ranges)
		return nil
	})
	if err == nil && !slices.Equal(before, ranges) {
		v.noteNewList()
	}
	return err
}

func (v *view) planBalancer(plan *publish.Plan) {
	if cluster.Address(v.service) != "" && v.hasLiveService() && !v.created {
		plan.Add(balancer.Rebuild(v.client, v.service, v.sync, v.gateForNewAddress)...)
	}
	what := "the Service's load balancer"
	plan.Add(publish.Await(what, addressTimeout, v.refresh).WithID("await-balancer").Failing(v.reportedFailure()))
}
