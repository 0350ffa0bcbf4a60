// Package operators holds stand-ins for the controllers of an OpenShift cluster:
// the cloud controller, the ingress operator, the machine and machine set
// operators, both NGINX operators, and a Gateway controller. They keep the real ones' traps.
//
// Only Run starts goroutines, and all time comes from time.Now, so the
// stand-ins run unchanged on the fake clock of testing/synctest.
package operators

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

// maxSettleTicks is far more than a roll of every master takes.
const maxSettleTicks = 200

// Operators are the stand-ins of one cluster. A new value behaves like operators that have just restarted.
type Operators struct {
	client  client.Client
	cloud   sim.Cloud
	options Options
	install sim.Installation
	started time.Time
	rolls   atomic.Int64
	// down holds StandIns.
	down atomic.Uint64

	mu       sync.Mutex
	managers []*manager
	stalls   map[string]time.Time
	// What the real controllers also keep only in memory.
	services           map[types.UID]*serviceSync
	machines           map[types.UID]*attempt
	records            map[types.UID]*attempt
	helmAnnotations    map[types.UID]map[string]string
	gatewayAnnotations map[client.ObjectKey]map[string]string
	defaultDue         time.Time
}

// New returns the stand-ins for a cluster that Seed has filled. The cloud is nil on platform none.
func New(c client.Client, cloud sim.Cloud, options Options) *Operators {
	options.DefaultRouterInterval = cmp.Or(options.DefaultRouterInterval, time.Minute)
	o := &Operators{
		client: c, cloud: cloud, options: options, install: installation(cloud), started: time.Now(),
		stalls:             map[string]time.Time{},
		services:           map[types.UID]*serviceSync{},
		machines:           map[types.UID]*attempt{},
		records:            map[types.UID]*attempt{},
		helmAnnotations:    map[types.UID]map[string]string{},
		gatewayAnnotations: map[client.ObjectKey]map[string]string{},
	}
	o.managers = o.newManagers()
	return o
}

// Rolls counts the masters that the machine set has begun to replace although nobody deleted them.
func (o *Operators) Rolls() int { return int(o.rolls.Load()) }

// NextTimer is when a tick is due even if the cluster does not change. It is zero if never.
func (o *Operators) NextTimer() (next time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, c := range o.managers {
		next = earlier(next, c.nextTimer())
	}
	return next
}

// Tick gives every stand-in one pass, and reports whether another pass may find more to do.
// If caches lag, it shows them nothing ahead of time.
// A failure of the cloud is no error: it shows where the real controller would show it.
func (o *Operators) Tick(ctx context.Context) (changed bool, err error) {
	return o.React(ctx, everyKind)
}

// React is Tick for only the stand-ins that read one of the kinds, whose timer is due, or that last changed something.
func (o *Operators) React(ctx context.Context, kinds []string) (changed bool, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	p := &pass{Operators: o, now: time.Now()}
	for _, c := range o.managers {
		due, err := c.isDue(ctx, kinds, p.now)
		if err != nil {
			return false, err
		}
		if !due {
			continue
		}
		if o.options.openShift() && p.release == nil {
			if p.release, err = readRelease(ctx, o.client); err != nil {
				return false, err
			}
		}
		p.client, p.timer, p.changed = c.client, time.Time{}, false
		for _, standIn := range c.standIns {
			p.note(standIn(p, ctx))
		}
		if p.changed {
			changed = true
			p.wakeAt(p.now)
		}
		c.timer = p.timer
	}
	return changed, errors.Join(p.errs...)
}

// Settle ticks until nothing changes. It does not wait for timers.
func (o *Operators) Settle(ctx context.Context) error { return o.settle(ctx, everyKind) }

func (o *Operators) settle(ctx context.Context, kinds []string) error {
	for range maxSettleTicks {
		if changed, err := o.React(ctx, kinds); err != nil || !changed {
			return err
		}
	}
	return fmt.Errorf("the cluster is still changing after %d passes", maxSettleTicks)
}

func (o *Operators) platform() configv1.PlatformType {
	if status := o.install.Infrastructure.PlatformStatus; status != nil {
		return status.Type
	}
	return configv1.NonePlatformType
}

func (o *Operators) hasMasters() bool {
	return o.options.openShift() && !o.options.Hosted && len(o.install.Masters) > 0
}

// pass is one tick.
type pass struct {
	*Operators
	// client is the manager's, whose reads may lag. Those of Operators.client never do.
	client  client.Client
	now     time.Time
	release *version.Version
	timer   time.Time
	changed bool
	errs    []error
}

// since reports whether the cluster runs OpenShift 4.minor or later.
func (p *pass) since(minor uint) bool {
	return p.release != nil && p.release.AtLeast(version.MajorMinor(4, minor))
}

func (p *pass) wakeAt(t time.Time) { p.timer = earlier(p.timer, t) }

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
