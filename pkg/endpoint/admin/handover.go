package admin

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/cloud-ingress/apiserver/pkg/balancer"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// startUpTime is the hint for a successor whose health we may not read: its checks take 20 s, and its
// records up to a minute.
const startUpTime = 90 * time.Second

type successorState int

const (
	successorUnknown successorState = iota
	successorComing
	successorNoObstacle
)

// readSuccessor finds out whether the name that replaces this one works.
func (v *view) readSuccessor(ctx context.Context, ifMissing successorState) error {
	service, err := v.findService(ctx, v.Goal.Successor)
	if err != nil {
		return err
	}
	if service == nil {
		v.successor = ifMissing
		return nil
	}
	v.successor, v.successorRanges = successorComing, balancer.Ranges(service)
	address := cluster.Address(service)
	// The successor is unsettled until it has a healthy target, its allow-list and records that have spread.
	if address == "" || slices.Contains(v.Unsettled, v.Goal.Successor) {
		return nil
	}
	records, err := balancer.ReadRecords(ctx, v.provider, v.Goal.Successor+"."+v.facts.Domain)
	if err != nil || slices.ContainsFunc(records, func(r balancer.Record) bool { return r.Address() != address }) {
		return err
	}
	found, err := balancer.Find(ctx, v.provider, identityOf(service))
	if found == nil {
		return err
	}
	health, err := balancer.ReadHealth(ctx, found)
	if health.Confirmed() || health.Serves() && time.Since(service.CreationTimestamp.Time) >= startUpTime {
		v.successor = successorNoObstacle
	}
	return err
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
		}).WithID("check-successor").AfterCommit())
	case successorComing:
		v.planFollowSuccessor(plan)
		plan.Add(publish.Pending(successor + " to work").WithID("await-successor").AfterCommit())
	case successorNoObstacle:
	}
}

// planFollowSuccessor takes away what the new name has lost meanwhile, by an expiry or by a write.
func (v *view) planFollowSuccessor(plan *publish.Plan) {
	if len(v.successorRanges) == 0 || v.service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return
	}
	ranges := balancer.Ranges(v.service)
	if live := exposure.FromAllowList(ranges); len(exposure.Outside(live, v.successorRanges)) > 0 {
		ranges = exposure.ToAllowList(exposure.IntersectRanges(live, v.successorRanges))
		plan.Add(v.reshaping(ranges).AfterCommit())
	}
	if address := cluster.Address(v.service); v.firewall != nil && address != "" && len(ranges) > 0 {
		v.firewall.PlanRestrict(plan, address, ranges)
	}
}
