package operators

import (
	"context"
	"sync"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	ingressv1 "github.com/openshift/api/operatoringress/v1"
	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// gatherDelay lets a burst of events share one tick.
const gatherDelay = 10 * time.Millisecond

// Run ticks whenever the cluster changes, and checks its timers every second, until the context ends.
// It logs a tick that fails and tries again.
func (o *Operators) Run(ctx context.Context, c client.WithWatch) {
	changes := make(chan struct{}, 1)
	var watchers sync.WaitGroup
	defer watchers.Wait()
	for _, list := range o.watched() {
		watchers.Go(func() {
			wait.UntilWithContext(ctx, func(ctx context.Context) { watchKind(ctx, c, list, changes) }, time.Second)
		})
	}
	clock := time.NewTicker(time.Second)
	defer clock.Stop()
	for failed := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-changes:
			time.Sleep(gatherDelay)
		case now := <-clock.C:
			if due := o.NextTimer(); !failed && (due.IsZero() || now.Before(due)) {
				continue
			}
		}
		err := o.Settle(ctx)
		if failed = err != nil; failed && ctx.Err() == nil {
			utilruntime.HandleErrorWithContext(ctx, err, "A stand-in operator failed and will try again")
		}
	}
}

func (o *Operators) watched() []client.ObjectList {
	lists := []client.ObjectList{&corev1.ServiceList{}}
	if o.options.openShift() {
		lists = append(lists, &operatorv1.IngressControllerList{}, &ingressv1.DNSRecordList{},
			&configv1.ClusterVersionList{}, &configv1.DNSList{}, &configv1.InfrastructureList{})
	}
	if o.hasMasters() {
		lists = append(lists, rawList(MachineKind), rawList(MachineSetKind))
	}
	if kind, installed := nginxKinds[o.options.NGINX]; installed {
		lists = append(lists, rawList(kind))
	}
	return lists
}

// watchKind signals each event, and once at the start for whatever happened while no watch was open.
func watchKind(ctx context.Context, c client.WithWatch, list client.ObjectList, changes chan<- struct{}) {
	signal := func() {
		select {
		case changes <- struct{}{}:
		default:
		}
	}
	watcher, err := c.Watch(ctx, list)
	signal()
	if err != nil {
		return // The tick meets the same error and reports it.
	}
	defer watcher.Stop()
	for range watcher.ResultChan() {
		signal()
	}
}
