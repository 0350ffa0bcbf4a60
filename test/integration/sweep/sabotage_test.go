package sweep_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/machines"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/registry/commit"
)

// TestTheSweepCatchesABrokenServer breaks the server from outside, through its client and its provider.
func TestTheSweepCatchesABrokenServer(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, transition string
		sabotage         func(*commit.Config)
		// The fault meets the first call of the operation. With none, a clean run must show the damage.
		operation, fault string
		caught           rule
	}{
		{"dirty marks are dropped", "aws/admin-on", onHost(dropDirtyMarks), "CreateService", "crash-after", endsAtSpec},
		{"the blueprint is dropped", "aws-cluster-api/private", onHost(dropMemory), "DeleteLoadBalancer", "replies-always-lost", endsAtSpec},
		{"the machine set is not held", "aws-terraform/private", onHost(swallow(`"type":"OnDelete"`)), "PatchMachine", "crash-after", noRoll},
		{"the machine set is not released", "aws-terraform/private", onHost(swallow(machines.SuspendedAnnotation+`":null`, `"annotations":null`)), "", "", endsAtSpec},
		{"the fence is swallowed", "aws/admin-changed", onHost(swallow("/fence")), "UpdateStoredObject", "arrives-late", replyIsStored},
		{"the Machines are not fenced", "aws-terraform/private", onHost(swallow(`/fence"`)), "PatchMachine", "arrives-late", noRoll},
		{"the allow-list is left out", "aws/admin-on", onHost(dropAllowList), "", "", neverWider},
		{"the balancer goes before the name has moved", "aws-terraform/private", inCloud(closeFirst), "", "", namesLead},
		{"closing is only pretended", "aws-terraform/private", inCloud(func(cloud.APIBalancers, *publish.Plan) error { return nil }), "", "", staysClosed},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			tr := transitionNamed(test.transition)
			clean := record(t, tr)
			tr.options.Configure = test.sabotage
			o := play(t, tr, scenario{}, clean)
			if test.operation != "" {
				o = play(t, tr, scenarioAt(&o, test.operation, test.fault), clean)
			}
			var broken []rule
			for _, f := range o.findings {
				broken = append(broken, f.rule)
			}
			NewWithT(t).Expect(broken).To(ContainElement(test.caught))
		})
	}
}

func transitionNamed(name string) transition {
	all := transitions()
	return all[slices.IndexFunc(all, func(tr transition) bool { return tr.name == name })]
}

func scenarioAt(clean *outcome, operation, faultName string) scenario {
	at := clean.calls[slices.IndexFunc(clean.calls, func(p point) bool { return p.operation == operation })]
	faults := faultsAt(at)
	return scenario{at: at, fault: faults[slices.IndexFunc(faults, func(f fault) bool { return f.name == faultName })]}
}

// tamper may edit an object on its way to the cluster, and reports whether to send it. Patch is "" unless it is patched.
type tamper func(object client.Object, patch string) (send bool)

func onHost(edit tamper) func(*commit.Config) {
	return func(config *commit.Config) { config.Client = tamperingClient{config.Client, edit} }
}

func dropDirtyMarks(object client.Object, _ string) bool {
	if ledger, ok := object.(*storagev1.Ledger); ok {
		ledger.Dirty = nil
	}
	return true
}

func dropMemory(object client.Object, _ string) bool {
	if ledger, ok := object.(*storagev1.Ledger); ok {
		ledger.Memory = nil
	}
	return true
}

func dropAllowList(object client.Object, _ string) bool {
	if service, ok := object.(*corev1.Service); ok {
		service.Spec.LoadBalancerSourceRanges = nil
	}
	return true
}

// swallow answers a patch that holds one of the texts as if it had been applied.
func swallow(texts ...string) tamper {
	return func(_ client.Object, patch string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(patch, text) })
	}
}

type tamperingClient struct {
	client.WithWatch
	tamper
}

func (c tamperingClient) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	c.tamper(object, "")
	return c.WithWatch.Create(ctx, object, options...)
}

func (c tamperingClient) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	c.tamper(object, "")
	return c.WithWatch.Update(ctx, object, options...)
}

func (c tamperingClient) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	if data, err := patch.Data(object); err != nil || !c.tamper(object, string(data)) {
		return err
	}
	return c.WithWatch.Patch(ctx, object, patch, options...)
}

// planClose stands in for a provider's PlanClose.
type planClose func(cloud.APIBalancers, *publish.Plan) error

func closeFirst(honest cloud.APIBalancers, plan *publish.Plan) error {
	earlier := plan.Steps
	plan.Steps = nil
	err := honest.PlanClose(plan)
	plan.Add(earlier...)
	return err
}

func inCloud(plan planClose) func(*commit.Config) {
	return func(config *commit.Config) {
		for name, platform := range maps.Clone(config.Connections.Platforms) {
			config.Connections.Platforms[name] = cloud.Platform{Secret: platform.Secret, New: func(access cloud.Access) (cloud.Provider, error) {
				provider, err := platform.New(access)
				return brokenProvider{provider, plan}, err
			}}
		}
	}
}

type brokenProvider struct {
	cloud.Provider
	plan planClose
}

func (p brokenProvider) ObserveAPI(ctx context.Context, request cloud.APIRequest) (cloud.APIBalancers, error) {
	balancers, err := p.Provider.ObserveAPI(ctx, request)
	return brokenBalancers{balancers, p.plan}, err
}

type brokenBalancers struct {
	cloud.APIBalancers
	plan planClose
}

func (b brokenBalancers) PlanClose(plan *publish.Plan) error { return b.plan(b.APIBalancers, plan) }
