package operators

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

// The kinds of the machine API, which are handled as raw JSON.
var (
	MachineKind    = schema.GroupVersionKind{Group: "machine.openshift.io", Version: "v1beta1", Kind: "Machine"}
	MachineSetKind = schema.GroupVersionKind{Group: "machine.openshift.io", Version: "v1", Kind: "ControlPlaneMachineSet"}
)

const (
	machineNamespace = "openshift-machine-api"
	machineFinalizer = "machine.machine.openshift.io"
	machineRoleLabel = "machine.openshift.io/cluster-api-machine-role"
	machineResync    = 10 * time.Minute

	phaseProvisioning = "Provisioning"
	phaseRunning      = "Running"
	phaseDeleting     = "Deleting"
)

func (o *Operators) listMasters(ctx context.Context) ([]*unstructured.Unstructured, error) {
	return listRaw(ctx, o.client, MachineKind, client.InNamespace(machineNamespace), client.MatchingLabels{machineRoleLabel: "master"})
}

func (o *Operators) masterLabels() map[string]any {
	return map[string]any{
		machineRoleLabel: "master",
		"machine.openshift.io/cluster-api-machine-type": "master",
		"machine.openshift.io/cluster-api-cluster":      o.install.Infrastructure.InfrastructureName,
	}
}

func (o *Operators) newMaster(name string, providerSpec map[string]any) *unstructured.Unstructured {
	machine := &unstructured.Unstructured{Object: map[string]any{
		"metadata": map[string]any{"namespace": machineNamespace, "name": name, "labels": o.masterLabels(), "finalizers": []any{machineFinalizer}},
		"spec":     map[string]any{"providerSpec": map[string]any{"value": providerSpec}},
	}}
	machine.SetGroupVersionKind(MachineKind)
	return machine
}

func decodeProviderSpec(master sim.Master) (providerSpec map[string]any, err error) {
	if err := json.Unmarshal(master.ProviderSpec, &providerSpec); err != nil {
		return nil, fmt.Errorf("decoding the provider spec of %s: %w", master.Name, err)
	}
	return providerSpec, nil
}

func providerSpecOf(machine *unstructured.Unstructured) map[string]any {
	return field[map[string]any](machine.Object, "spec", "providerSpec", "value")
}

func phaseOf(machine *unstructured.Unstructured) string {
	return field[string](machine.Object, "status", "phase")
}

func zoneOf(providerSpec map[string]any) string {
	return cmp.Or(field[string](providerSpec, "placement", "availabilityZone"), field[string](providerSpec, "zone"))
}

// machineOperators share one reading of the Machines. What one of them creates or deletes, the other sees in the next pass.
func (p *pass) machineOperators(ctx context.Context) error {
	sets, err := listRaw(ctx, p.client, MachineSetKind, client.InNamespace(machineNamespace))
	if err != nil {
		return err
	}
	masters, err := p.listMasters(ctx)
	if err != nil || len(masters) == 0 {
		return err
	}
	p.note(p.machineSetOperator(ctx, sets, masters))
	p.machineController(ctx, masters)
	return nil
}

// machineController acts on every change of a Machine, and again at each resync.
func (p *pass) machineController(ctx context.Context, masters []*unstructured.Unstructured) {
	memory := map[types.UID]*attempt{}
	for _, machine := range masters {
		last := carryOver(p.machines, memory, machine.GetUID())
		if last.due(machine.GetResourceVersion(), p.now) {
			p.note(p.syncMachine(ctx, machine, last))
		}
		p.wakeAt(last.again)
	}
	p.machines = memory
}

func (p *pass) syncMachine(ctx context.Context, machine *unstructured.Unstructured, last *attempt) error {
	providerSpec, err := json.Marshal(providerSpecOf(machine))
	if err != nil {
		return err
	}
	master := sim.Master{Name: machine.GetName(), Zone: zoneOf(providerSpecOf(machine)), ProviderSpec: providerSpec}
	var failure error
	phase := phaseRunning
	if terminating(machine) {
		if failure, phase = p.cloud.DeleteMaster(master), phaseDeleting; failure == nil {
			return p.removeFinalizer(ctx, machine, machineFinalizer)
		}
	} else {
		if err := p.addFinalizer(ctx, machine, machineFinalizer); err != nil {
			return err
		}
		// A running Machine keeps its phase, so nothing shows that it is stuck.
		if failure = p.cloud.EnsureMaster(master); failure != nil {
			phase = cmp.Or(phaseOf(machine), phaseProvisioning)
		}
	}
	if err := p.setRawStatus(ctx, machine, map[string]any{"phase": phase}); err != nil {
		return err
	}
	if last.record(machine.GetResourceVersion(), p.now, failure); failure == nil {
		last.again = p.now.Add(machineResync)
	}
	return nil
}
