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
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

const (
	addressPatience      = 10 * time.Second
	syncPatience         = 4 * time.Second
	confirmationPatience = 2 * time.Minute
	// rebuildEvery gives the cloud controller time to act on one request before the next.
	rebuildEvery = 15 * time.Second
)

func (v *view) Plan() (publish.Plan, error) {
	plan := publish.Plan{Report: v.report()}
	if v.Urgent {
		if plan.Steps = v.closing(); len(plan.Steps) > 0 {
			return plan, nil
		}
		if v.unread != nil {
			return plan, fmt.Errorf("its Service is as asked, but its records could not be checked: %w", v.unread)
		}
	}
	if v.Goal.Absent {
		v.planRemoval(&plan)
		return plan, nil
	}
	if err := v.takeOwnership(); err != nil {
		return plan, err
	}
	changing := v.planService(&plan)
	if v.balancer == nil || v.service == nil || v.service.DeletionTimestamp != nil {
		if !changing && v.sync.Err != nil {
			return plan, v.sync.Err
		}
		v.planBalancer(&plan)
	}
	v.planRecords(&plan)
	if len(plan.Steps) == 0 {
		return plan, v.sync.Err
	}
	return plan, nil
}

// closing is the step, if there is one, that an emergency takes before anything else.
func (v *view) closing() []publish.Step {
	if !v.ownsService() || v.service.DeletionTimestamp != nil || v.Goal.Successor != "" {
		return nil
	}
	v.Memory.OwnsName = true
	switch {
	case v.Goal.Absent:
		return []publish.Step{v.deletion()}
	case v.outOfShape():
		return []publish.Step{v.reshaping()}
	}
	return nil
}

func (v *view) outOfShape() bool {
	wanted := v.service.DeepCopy()
	shape(wanted, v.Goal)
	return !equality.Semantic.DeepEqual(wanted, v.service)
}

func (v *view) reshaping() publish.Step {
	return publish.Change(fmt.Sprintf("update the Service %s/%s, to let in %s", Namespace, v.Name, brief(v.Goal.Ranges)), v.update)
}

func (v *view) deletion() publish.Step {
	return publish.Change(fmt.Sprintf("delete the Service %s/%s", Namespace, v.Name), v.delete)
}

func (v *view) report() publish.Report {
	report := publish.Report{Host: v.host}
	if !v.ownsService() {
		return report
	}
	report.Ranges = v.service.Spec.LoadBalancerSourceRanges
	if report.Address = cluster.Address(v.service); report.Address != "" {
		report.Scope = cloud.TraitsOf(v.facts.Platform).Scope(v.service.Annotations)
	}
	report.Serving = v.balancer != nil && v.service.DeletionTimestamp == nil && v.sync.Err == nil && report.Scope == v1alpha1.External &&
		!slices.ContainsFunc(v.records, func(r cloud.Record) bool { return !r.LeadsTo(*v.balancer) })
	return report
}

func (v *view) takeOwnership() error {
	if v.service != nil && !v.ownsService() {
		return publish.Refusef("the Service %s/%s belongs to someone else; choose another dnsName, or remove that Service", Namespace, v.Name)
	}
	for i, record := range v.records {
		if record.Address() != "" && !v.ownsName() {
			return publish.Refusef("%s already leads to %s in the %s zone, and that record is not ours; choose another dnsName, or remove the record", v.host, record.Address(), v.provider.Zones()[i])
		}
	}
	v.Memory.OwnsName = true
	if v.service != nil {
		v.Memory.Service = v.service.UID
	}
	return nil
}

// planService reports whether the Service is about to change, or has just changed.
func (v *view) planService(plan *publish.Plan) bool {
	if v.service != nil && v.service.DeletionTimestamp == nil {
		switch {
		case v.outOfShape():
			plan.Add(v.reshaping())
		case v.Memory.Unconfirmed != nil:
			plan.Add(publish.Await("the cloud controller to apply the allow-list", syncPatience, v.refresh))
		default:
			return false
		}
		return true
	}
	if v.service != nil {
		plan.Add(publish.Await("the previous load balancer to be removed", syncPatience, v.refresh))
	}
	plan.Add(publish.Change(fmt.Sprintf("create the Service %s/%s, which lets in %s", Namespace, v.Name, brief(v.Goal.Ranges)), v.create))
	return true
}

func (v *view) create(ctx context.Context) error {
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: v.Name}}
	shape(service, v.Goal)
	if err := v.client.Create(ctx, service); err != nil {
		return err
	}
	v.service, v.sync, v.balancer, v.sought, v.created = service, cluster.Sync{}, nil, "", true
	return nil
}

func (v *view) update(ctx context.Context) error {
	before := v.service.Spec.LoadBalancerSourceRanges
	err := cluster.Patch(ctx, v.client, v.service, func(service *corev1.Service) error {
		shape(service, v.Goal)
		return nil
	})
	if err == nil && !slices.Equal(before, v.Goal.Ranges) {
		// Events expire and can be dropped, so the wait is bounded; briefly, if there is no sign that any are sent.
		patience := confirmationPatience
		if v.sync.Version == "" {
			patience = 2 * syncPatience
		}
		v.Memory.Unconfirmed = &unconfirmed{Sync: v.sync.Version, Until: time.Now().Add(patience)}
	}
	return err
}

func (v *view) planBalancer(plan *publish.Plan) {
	if cluster.Address(v.service) != "" && v.service.DeletionTimestamp == nil && !v.created {
		if asked, _ := time.Parse(time.RFC3339, v.service.Annotations[rebuildAnnotation]); time.Since(asked) > rebuildEvery {
			plan.Add(publish.Change("ask the cloud controller to rebuild the lost load balancer", func(ctx context.Context) error {
				return cluster.Patch(ctx, v.client, v.service, func(service *corev1.Service) error {
					metav1.SetMetaDataAnnotation(&service.ObjectMeta, rebuildAnnotation, time.Now().UTC().Format(time.RFC3339))
					return nil
				})
			}))
		}
	}
	plan.Add(publish.Await("the Service's load balancer", addressPatience, v.refresh))
}

func (v *view) planRecords(plan *publish.Plan) {
	if len(v.records) == 0 {
		plan.Warnf("the cluster's DNS is not in the cloud: point %s yourself at the address in status", v.host)
	}
	for i, record := range v.records {
		if v.balancer == nil || !record.LeadsTo(*v.balancer) {
			plan.Add(publish.Change(fmt.Sprintf("point %s at its load balancer in the %s zone", v.host, v.provider.Zones()[i]), func(ctx context.Context) error {
				return record.Point(ctx, *v.balancer)
			}))
		}
	}
}
