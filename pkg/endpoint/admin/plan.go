package admin

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

const (
	addressPatience = 10 * time.Second
	syncPatience    = 4 * time.Second
	// rebuildEvery gives the cloud controller time to act on one request before the next.
	rebuildEvery = 15 * time.Second
)

func (v *view) Plan() (publish.Plan, error) {
	plan := publish.Plan{Report: v.report()}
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

func (v *view) report() publish.Report {
	report := publish.Report{Host: v.host}
	if !v.ownsService() {
		return report
	}
	report.Ranges = v.service.Spec.LoadBalancerSourceRanges
	if report.Address = cluster.Address(v.service); report.Address != "" {
		report.Scope = cloud.TraitsOf(v.facts.Platform).Scope(v.service.Annotations)
	}
	report.Serving = v.balancer != nil && v.service.DeletionTimestamp == nil &&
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
	name := Namespace + "/" + v.Name
	if v.service != nil && v.service.DeletionTimestamp == nil {
		wanted := v.service.DeepCopy()
		shape(wanted, v.Goal)
		switch {
		case !equality.Semantic.DeepEqual(wanted, v.service):
			plan.Add(publish.Change(fmt.Sprintf("update the Service %s, to let in %s", name, brief(v.Goal.Ranges)), v.update))
		case v.unconfirmed:
			plan.Add(publish.Await("the cloud controller to apply the allow-list", syncPatience, v.refresh))
		default:
			return false
		}
		return true
	}
	if v.service != nil {
		plan.Add(publish.Await("the previous load balancer to be removed", syncPatience, v.refresh))
	}
	plan.Add(publish.Change(fmt.Sprintf("create the Service %s, which lets in %s", name, brief(v.Goal.Ranges)), v.create))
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
	v.unconfirmed = !slices.Equal(before, v.Goal.Ranges)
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

// planRemoval takes the records away first, so that they never lead to an address that someone else may get.
func (v *view) planRemoval(plan *publish.Plan) {
	if !v.ownsName() {
		*v.Memory = Memory{}
		return
	}
	v.Memory.OwnsName = true
	if v.service != nil && v.service.DeletionTimestamp == nil {
		v.planHandover(plan)
	}
	for i, record := range v.records {
		if record.Address() != "" {
			step := publish.Change(fmt.Sprintf("remove %s from the %s zone", v.host, v.provider.Zones()[i]), record.Remove)
			if v.Goal.Successor != "" {
				step = step.AfterCommit()
			}
			plan.Add(step)
		}
	}
	if v.service != nil && v.service.DeletionTimestamp == nil {
		plan.Add(publish.Change(fmt.Sprintf("delete the Service %s/%s", Namespace, v.Name), v.delete).AfterCommit())
	}
	if v.service != nil {
		plan.Add(publish.Await("its load balancer to be removed", syncPatience, v.refresh).AfterCommit())
	}
	if len(plan.Steps) == 0 {
		*v.Memory = Memory{}
	}
}

// planHandover keeps a renamed endpoint until its successor is published. A
// successor that still has no Service after the commit is no longer wanted.
func (v *view) planHandover(plan *publish.Plan) {
	if v.Goal.Successor == "" {
		return
	}
	successor := v.Goal.Successor + "." + v.facts.Domain
	switch v.successor {
	case successorUnknown:
		plan.Add(publish.Change("check that "+successor+" is published", func(ctx context.Context) error {
			return v.readSuccessor(ctx, successorNoObstacle)
		}).AfterCommit())
	case successorComing:
		plan.Add(publish.Pending(successor + " to be published").AfterCommit())
	case successorNoObstacle:
	}
}

func (v *view) delete(ctx context.Context) error {
	if err := v.client.Delete(ctx, v.service, client.Preconditions{UID: &v.service.UID}); client.IgnoreNotFound(err) != nil {
		return err
	}
	now := metav1.Now()
	v.service.DeletionTimestamp = &now
	return nil
}
