package operators

import (
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	networkKinds = []string{
		"Service", "Event", "IngressController", "DNSRecord", nginxKinds[NGINXLegacy].Kind, nginxKinds[NGINXHelm].Kind,
		"Gateway", "GatewayClass", "Deployment", "ClusterVersion", "DNS", "Ingress", "Infrastructure",
	}
	machineSetKinds = []string{MachineKind.Kind, MachineSetKind.Kind, "Node", "ClusterVersion"}
	everyKind       = slices.Concat(networkKinds, machineSetKinds)
)

// standIn is one pass of one controller.
type standIn func(*pass, context.Context) error

// manager is stand-ins that take their passes together, and share a cache.
type manager struct {
	reads    []string
	standIns []standIn
	// client is the cache, if caches lag.
	client client.Client
	cache  *cache
	// timer is when it has work even if the cluster does not change. It is zero if never.
	timer time.Time
}

// newManagers puts each writer before the controller that acts on its writes. That is the unlucky
// order: a Service's annotations, say, can still be edited just before its balancer is deleted.
func (o *Operators) newManagers() []*manager {
	network := &manager{reads: networkKinds}
	if o.options.openShift() && o.runs(IngressOperator) {
		network.standIns = append(network.standIns, (*pass).ingressOperator)
	}
	if o.options.NGINX != "" && o.runs(NGINXOperator) {
		network.standIns = append(network.standIns, (*pass).nginxOperator)
	}
	if o.options.Gateway != "" && o.runs(GatewayController) {
		network.standIns = append(network.standIns, (*pass).gatewayController)
	}
	if o.cloud != nil && o.runs(CloudController) {
		network.standIns = append(network.standIns, (*pass).cloudController)
	}
	managers := []*manager{network}
	if o.hasMasters() && o.runs(MachineSetOperator) {
		managers = append(managers, &manager{reads: machineSetKinds, standIns: []standIn{(*pass).machineSetOperator}})
	}
	if o.hasMasters() && o.runs(MachineController) {
		managers = append(managers, &manager{reads: []string{MachineKind.Kind}, standIns: []standIn{(*pass).machineController}})
	}
	for _, c := range managers {
		if c.client = o.client; o.options.CacheLag > 0 {
			c.cache = &cache{Client: o.client, kinds: c.reads, lag: o.options.CacheLag, stalls: o.stalls}
			c.client = c.cache
		}
	}
	return managers
}

// isDue reports whether its timer has come, or it sees a change of a kind that it reads.
func (c *manager) isDue(ctx context.Context, changed []string, now time.Time) (due bool, err error) {
	if c.cache != nil {
		due, err = c.cache.catchUp(ctx, changed, now)
	}
	seenAtOnce := func(kind string) bool {
		return slices.Contains(c.reads, kind) && (c.cache == nil || !c.cache.holds(kind))
	}
	return due || !c.timer.IsZero() && !now.Before(c.timer) || slices.ContainsFunc(changed, seenAtOnce), err
}

// nextTimer is zero if it has no work until the cluster changes.
func (c *manager) nextTimer() time.Time {
	if c.cache == nil {
		return c.timer
	}
	return earlier(c.timer, c.cache.nextDue())
}
