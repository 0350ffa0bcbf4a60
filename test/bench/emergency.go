package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/generated/clientset/versioned"
	"github.com/cloud-ingress/apiserver/pkg/sandbox"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

const (
	// emergencyRuns is how many closes give the median on a quiet server.
	emergencyRuns = 3
	// noise is how much longer a close may take and still count as no slower.
	noise       = 50 * time.Millisecond
	behindLimit = 2 * time.Second
)

// emergency is one way to close the API and the default router in a hurry.
type emergency struct {
	name       string
	roundTrips int
	quiet      time.Duration
	request    func(rest.Interface) *rest.Request
	lift       func(context.Context, *bench)
}

var lockdown = emergency{
	name: "Lockdown", roundTrips: 1, quiet: 250 * time.Millisecond,
	request: func(c rest.Interface) *rest.Request {
		return c.Post().Resource(v1alpha1.Lockdowns).Body(theLockdown())
	},
	lift: func(ctx context.Context, b *bench) { check(b.Client.Delete(ctx, theLockdown())) },
}

// A hold reads the balancer before it deletes it, which takes up to two more round trips.
var hold = emergency{
	name: "Hold", roundTrips: 3, quiet: 450 * time.Millisecond,
	request: func(c rest.Interface) *rest.Request {
		return c.Patch(types.MergePatchType).Resource(v1alpha1.PublishingStrategies).Name(theStrategy().Name).
			Body(holdPatch(`"benchmark"`, v1alpha1.Internal))
	},
	lift: func(ctx context.Context, b *bench) {
		for _, scope := range []v1alpha1.Listening{v1alpha1.Internal, v1alpha1.External} {
			check(b.Client.Patch(ctx, theStrategy(), client.RawPatch(types.MergePatchType, holdPatch("null", scope))))
		}
	},
}

func theLockdown() *v1alpha1.Lockdown {
	return &v1alpha1.Lockdown{
		ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: "benchmark"}, Spec: v1alpha1.LockdownSpec{Reason: "benchmark"},
	}
}

func holdPatch(reason string, scope v1alpha1.Listening) []byte {
	return fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}},"spec":{"defaultAPIServerIngress":{"listening":%q},`+
		`"applicationIngress":[{"default":true,"dnsName":"*.apps","listening":%[3]q}]}}`, v1alpha1.AnnotationHold, reason, scope)
}

func (e emergency) measure() measure {
	return measure{[]row{
		{e.name + ": cloud round trips in series", fmt.Sprint(e.roundTrips)},
		{e.name + ": time, on a quiet server", seconds(e.quiet)},
		{e.name + ": behind three writers that hang on the cloud, on their replica and on the other", seconds(behindLimit)},
		{e.name + ": with DNS hanging, and the machine set's and the ingress operator down", "no slower"},
	}, e.take}
}

func (e emergency) take(b *bench, ctx context.Context) []cell { //nolint:revive // It has the form of a method of bench.
	b.Cloud.Calls().SetLatency(cloudLatency)
	var times []time.Duration
	var roundTrips int
	for range emergencyRuns {
		took, calls := e.close(ctx, b, b.restClient(b.Config(sandbox.Admin)), func() {})
		times, roundTrips = append(times, took), max(roundTrips, sim.RoundTripsInSeries(calls))
	}
	quiet := median(times)

	var behind []time.Duration
	for _, replica := range b.Replicas() {
		done := b.hangWriters(ctx, b.Replicas()[0])
		took, _ := e.close(ctx, b, b.restClient(b.directly(replica)), done)
		behind = append(behind, took)
	}

	b.hangDNS()
	b.Operators.SetDown(operators.MachineSetOperator | operators.IngressOperator)
	failing, _ := e.close(ctx, b, b.restClient(b.Config(sandbox.Admin)), func() { b.Operators.SetDown(0) })
	return []cell{
		cellf(roundTrips <= e.roundTrips, "%d", roundTrips),
		cellf(quiet <= e.quiet, "%s", seconds(quiet)),
		cellf(slices.Max(behind) <= behindLimit, "%s, %s", seconds(behind[0]), seconds(behind[1])),
		cellf(failing <= quiet+noise, "%s", seconds(failing)),
	}
}

// close returns the time from the request until the cloud accepts the deletion, and the calls up to then.
// Afterwards it clears the cloud's faults, calls fix, and reopens the cluster.
func (e emergency) close(ctx context.Context, b *bench, server rest.Interface, fix func()) (time.Duration, []sim.Call) {
	b.Cloud.Calls().Reset()
	start := time.Now()
	replied := make(chan error, 1)
	go func() { replied <- e.request(server).Namespace(sandbox.Namespace).MaxRetries(0).Do(ctx).Error() }()
	var calls []sim.Call
	deletion := -1
	check(wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 30*time.Second, false, func(context.Context) (bool, error) {
		calls = b.Cloud.Calls().Log()
		deletion = slices.IndexFunc(calls, closesAPI)
		return deletion >= 0, nil
	}))
	closedAt := calls[deletion].End

	b.Cloud.Calls().ClearRules()
	b.Cloud.Calls().SetLatency(0)
	fix()
	check(<-replied)
	e.lift(ctx, b)
	b.settle(ctx, theStrategy())
	b.Cloud.Calls().SetLatency(cloudLatency)
	return closedAt.Sub(start), slices.DeleteFunc(calls, func(call sim.Call) bool { return call.End.After(closedAt) })
}

func closesAPI(call sim.Call) bool {
	deletes := call.Operation == "DeleteLoadBalancer" || strings.HasSuffix(call.Operation, "orwardingRules.delete")
	return deletes && !call.End.IsZero()
}

func (b *bench) hangDNS() {
	for _, service := range []string{"route53:*", "dns:*"} {
		check(b.Cloud.Calls().AddRule(sim.Rule{Operation: service, Fault: sim.Hang}))
	}
}

// hangWriters leaves one write hanging on the cloud with the lock held, and two more in the queue.
func (b *bench) hangWriters(ctx context.Context, replica *sandbox.Replica) (wait func()) {
	b.hangDNS()
	server := b.restClient(b.directly(replica))
	var writers sync.WaitGroup
	for i := range 3 {
		patch := fmt.Appendf(nil, `{"spec":{"managementAPIServerIngress":{"dnsName":"rh-api-%d-%d"}}}`, time.Now().Unix(), i)
		writers.Go(func() {
			// Whether it is refused does not matter here.
			server.Patch(types.MergePatchType).Namespace(sandbox.Namespace).Resource(v1alpha1.APISchemes).Name(theScheme().Name).
				Body(patch).MaxRetries(0).Do(ctx)
		})
	}
	// Just after a holder's look at its Lease, which is the worst moment for another replica.
	time.Sleep(450 * time.Millisecond)
	return func() { writers.Wait(); b.settle(ctx, theScheme()) }
}

func (b *bench) restClient(config *rest.Config) rest.Interface {
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	return must(versioned.NewForConfig(config)).CloudIngressV1alpha1().RESTClient()
}
