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

// findSuccessor reads the Service of the name that replaces this one, if any does.
func (v *view) findSuccessor(ctx context.Context) error {
	if v.Goal.Successor == "" {
		return nil
	}
	// The name that the object claims now is the one to wait for, even if its Service is missing.
	if len(v.Claimed) > 0 {
		v.Goal.Successor, v.successor = v.Claimed[0], successorComing
	}
	service, err := v.findService(ctx, v.Goal.Successor)
	if service != nil && service.DeletionTimestamp == nil {
		v.successor, v.successorService = successorComing, service
	}
	return err
}

// isHandingOver is true of an old name once its rename is stored. What its successor loses, it loses too,
// whether or not the cloud answers.
func (v *view) isHandingOver() bool { return v.Goal.Successor != "" && v.Was == nil }

// judgeSuccessor asks the cloud whether that name works.
func (v *view) judgeSuccessor(ctx context.Context) error {
	service := v.successorService
	if service == nil {
		return nil
	}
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
			v.successor = successorNoObstacle
			if err := v.findSuccessor(ctx); err != nil {
				return err
			}
			return v.judgeSuccessor(ctx)
		}).WithID("check-successor").AfterCommit())
	case successorComing:
		v.planFollowSuccessor(plan)
		plan.Add(publish.Pending(successor + " to work").WithID("await-successor").Failing(v.unread).AfterCommit())
	case successorNoObstacle:
	}
}

// rangesWithinSuccessor leaves out what the new name has lost meanwhile, by an expiry or by a write.
func (v *view) rangesWithinSuccessor() (ranges []string, narrower bool) {
	if v.successorService == nil || v.service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return nil, false
	}
	ranges = balancer.Ranges(v.service)
	live, limit := exposure.FromAllowList(ranges), exposure.FromAllowList(balancer.Ranges(v.successorService))
	if len(exposure.Outside(live, limit)) == 0 {
		return ranges, false
	}
	return exposure.ToAllowList(exposure.IntersectRanges(live, limit)), true
}

func (v *view) planFollowSuccessor(plan *publish.Plan) {
	ranges, narrower := v.rangesWithinSuccessor()
	if narrower {
		plan.Add(v.reshaping(ranges).AfterCommit())
	}
	if address := cluster.Address(v.service); v.firewall != nil && address != "" && len(ranges) > 0 {
		v.firewall.PlanRestrict(plan, address, ranges)
	}
}
