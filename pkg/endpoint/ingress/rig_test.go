package ingress_test

import (
	"context"
	"os"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	configv1 "github.com/openshift/api/config/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/yaml"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/awssim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/memcluster"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	"github.com/cloud-ingress/apiserver/test/inprocess"
)

var stranger, friend, insider = inprocess.Internet, inprocess.Bastion, inprocess.VPC

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	debug.SetGCPercent(800) // Each world is small and short-lived.
	os.Exit(m.Run())
}

// rig writes one PublishingStrategy, whose ingresses are given as a line of YAML, and looks at the outcome.
type rig struct {
	*WithT
	t       *testing.T
	ctx     context.Context
	server  *inprocess.Cluster
	cluster *memcluster.Cluster
	cloud   *awssim.Cluster
	// calls are the server's to the cluster.
	calls               *sim.Calls
	labels, annotations map[string]string
}

func run(t *testing.T, name string, standIns operators.Options, test func(*rig)) {
	options := inprocess.Options{Operators: standIns}
	if standIns.OpenShiftVersion == "" {
		options.Facts = func(installed sim.Installation) cluster.Facts {
			return cluster.Facts{Platform: configv1.AWSPlatformType, PlatformStatus: *installed.Infrastructure.PlatformStatus, Domain: inprocess.Domain, DNS: installed.DNS}
		}
	}
	runOn(t, name, options, asItIs, test)
}

func runOn(t *testing.T, name string, options inprocess.Options, present func(*awssim.Cluster) sim.Cloud, test func(*rig)) {
	var cloud *awssim.Cluster
	options.Cloud = func() sim.Cloud {
		cloud = awssim.New(awssim.Options{Timings: sim.RealTimings})
		return present(cloud)
	}
	t.Run(name, func(t *testing.T) {
		inprocess.Run(t, options, func(t *testing.T, c *inprocess.Cluster) {
			test(&rig{WithT: NewWithT(t), t: t, ctx: t.Context(), server: c, cluster: c.World.Cluster, cloud: cloud, calls: c.HostCalls})
		})
	})
}

func (r *rig) apply(list string, options ...inprocess.Option) inprocess.Reply {
	strategy := inprocess.Strategy("")
	strategy.Labels, strategy.Annotations = r.labels, r.annotations
	r.Expect(yaml.UnmarshalStrict([]byte(list), &strategy.Spec.ApplicationIngress)).To(Succeed())
	return r.server.Apply(strategy, options...)
}

// accepted returns the warnings.
func (r *rig) accepted(list string) []string {
	r.t.Helper()
	reply := r.apply(list)
	r.Expect(reply.Err).NotTo(HaveOccurred())
	return reply.Warnings
}

func (r *rig) refused(list, because string) {
	r.t.Helper()
	r.Expect(r.apply(list).Err).To(MatchError(ContainSubstring(because)))
}

func (r *rig) plan(list string) (plan []string) {
	r.t.Helper()
	r.unchanged(func() {
		reply := r.apply(list, inprocess.DryRun)
		r.Expect(reply.Err).NotTo(HaveOccurred())
		plan = reply.Object.Observed().Plan
	})
	return plan
}

func (r *rig) publish(list string) {
	r.t.Helper()
	r.accepted(list)
	r.settle()
}

// settle lets a resync pass as well, which must find nothing to do.
func (r *rig) settle() {
	r.t.Helper()
	r.server.WaitReady(inprocess.Strategy(""))
	inprocess.Sleep(inprocess.Resync)
	r.server.WaitReady(inprocess.Strategy(""))
}

func (r *rig) endpoint(router string) v1alpha1.EndpointStatus {
	r.t.Helper()
	stored, err := r.server.Get(inprocess.Strategy(""))
	r.Expect(err).NotTo(HaveOccurred())
	var found v1alpha1.EndpointStatus
	r.Expect(stored.Observed().Endpoints).To(ContainElement(HaveField("Name", "ingress/"+router), &found))
	return found
}

func (r *rig) router(name string) *operatorv1.IngressController {
	ic, err := cluster.Find[operatorv1.IngressController](context.WithoutCancel(r.ctx), r.cluster, "openshift-ingress-operator", name)
	r.Expect(err).NotTo(HaveOccurred())
	return ic
}

func (r *rig) edit(ic *operatorv1.IngressController, edit func(*operatorv1.IngressController)) {
	edit(ic)
	r.Expect(r.cluster.Update(r.ctx, ic)).To(Succeed())
}

func (r *rig) service(name string) *corev1.Service {
	service, err := cluster.Find[corev1.Service](context.WithoutCancel(r.ctx), r.cluster, "openshift-ingress", name)
	r.Expect(err).NotTo(HaveOccurred())
	return service
}

func (r *rig) addSecret(name string) {
	secret := &corev1.Secret{}
	secret.Namespace, secret.Name = "openshift-ingress", name
	r.Expect(r.cluster.Create(r.ctx, secret)).To(Succeed())
}

// balancers describes the cloud's balancers of all routers, leaked ones included.
func (r *rig) balancers() (found []string) {
	for name, summary := range r.cloud.Inventory() {
		if strings.HasPrefix(name, "balancer/service:"+r.cloud.InfraName()+"/openshift-ingress/") {
			found = append(found, summary)
		}
	}
	return found
}

// public reports whether the cloud has an internet-facing balancer for a Service, serving or not.
func (r *rig) public(service string) bool {
	for name, summary := range r.cloud.Inventory() {
		name, _, _ = strings.Cut(name, "#")
		if name == "balancer/service:"+r.cloud.InfraName()+"/openshift-ingress/"+service && strings.Contains(summary, "internet-facing") {
			return true
		}
	}
	return false
}

func (r *rig) reaches(from sim.Client, router string) bool {
	return r.cloud.Reach(from, "www."+router+"."+inprocess.Domain, 443).Reached
}

// never checks after each write to the cluster, until the test ends. Every change of a balancer comes with one.
func (r *rig) never(happens func() bool, what string) {
	done := make(chan struct{})
	r.t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for r.ctx.Err() == nil {
			changed := r.cluster.ChangedSince(r.cluster.Version())
			if happens() {
				r.t.Error(what)
				return
			}
			select {
			case <-changed:
			case <-r.ctx.Done():
			}
		}
	}()
}

func writesToRouter(call sim.Call) bool {
	return call.Write && strings.HasPrefix(call.Resource, "openshift-ingress")
}

// unchanged checks that the server writes to no router and no record during an action, or soon after.
func (r *rig) unchanged(action func()) {
	r.t.Helper()
	r.calls.Reset()
	r.cloud.Calls().Reset()
	action()
	inprocess.Sleep(2 * time.Minute)
	r.Expect(r.calls.Log()).NotTo(ContainElement(Satisfy(writesToRouter)))
	r.Expect(r.cloud.Calls().Writes()).To(BeEmpty())
}

func (r *rig) fail(operation string, fault sim.Fault) {
	r.Expect(r.calls.AddRule(sim.Rule{Operation: operation, Fault: fault})).To(Succeed())
}

// stopRouterWritesAfter fails all later writes to routers, until resume is called. That reports whether any was failed.
func (r *rig) stopRouterWritesAfter(allowed int) (resume func() bool) {
	var writes atomic.Int64
	r.calls.Intercept(func(call sim.Call) sim.Fault {
		if writesToRouter(call) && writes.Add(1) > int64(allowed) {
			return sim.Unavailable
		}
		return sim.NoFault
	})
	return func() bool {
		r.calls.Intercept(nil)
		return writes.Load() > int64(allowed)
	}
}
