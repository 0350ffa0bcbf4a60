package operators

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	machineSetFinalizer = "controlplanemachineset.machine.openshift.io"
	rollingUpdate       = "RollingUpdate"
)

// slot holds the Machines with one index: a master and, for a while, its replacement.
type slot struct {
	updated, outdated, leaving []*unstructured.Unstructured
}

func (s slot) live() []*unstructured.Unstructured { return slices.Concat(s.outdated, s.updated) }

func (s slot) settled() bool {
	return len(s.leaving) == 0 && len(s.live()) == 1 && isRunning(s.live()[0])
}

func isRunning(machine *unstructured.Unstructured) bool { return phaseOf(machine) == phaseRunning }

func (p *pass) machineSetOperator(ctx context.Context, sets, masters []*unstructured.Unstructured) error {
	if len(sets) > 0 {
		return p.syncMachineSet(ctx, sets[0], masters)
	}
	if p.options.MachineSet == Absent {
		return nil
	}
	return p.create(ctx, p.newMachineSet(Inactive, masters))
}

func (p *pass) syncMachineSet(ctx context.Context, set *unstructured.Unstructured, masters []*unstructured.Unstructured) error {
	if terminating(set) {
		if err := p.setOwners(ctx, masters, nil); err != nil {
			return err
		}
		return p.removeFinalizer(ctx, set, machineSetFinalizer)
	}
	active := field[string](set.Object, "spec", "state") == Active
	if !active && !p.matches(templateOf(set), newest(masters)) {
		return p.delete(ctx, set) // The next pass generates it afresh.
	}
	if err := p.addFinalizer(ctx, set, machineSetFinalizer); err != nil {
		return err
	}
	slots := p.slots(set, masters)
	if err := p.reportMachineSet(ctx, set, slots); err != nil || !active {
		return err
	}
	if err := p.setOwners(ctx, masters, ownedBy(set)); err != nil {
		return err
	}
	return p.replaceMasters(ctx, set, slots)
}

func (p *pass) setOwners(ctx context.Context, masters []*unstructured.Unstructured, owners []metav1.OwnerReference) error {
	for _, machine := range masters {
		if len(machine.GetOwnerReferences()) == len(owners) {
			continue
		}
		if err := p.edit(ctx, machine, func() { machine.SetOwnerReferences(owners) }); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) slots(set *unstructured.Unstructured, masters []*unstructured.Unstructured) []slot {
	slots := make([]slot, len(p.install.Masters))
	for _, machine := range masters {
		name := machine.GetName()
		index, err := strconv.Atoi(name[strings.LastIndex(name, "-")+1:])
		if err != nil || index >= len(slots) {
			continue
		}
		switch s := &slots[index]; {
		case terminating(machine):
			s.leaving = append(s.leaving, machine)
		case p.matches(templateOf(set), machine):
			s.updated = append(s.updated, machine)
		default:
			s.outdated = append(s.outdated, machine)
		}
	}
	return slots
}

// replaceMasters takes one step. A rolling update works on one index at a time, and deletes the old Machine once the new one runs.
func (p *pass) replaceMasters(ctx context.Context, set *unstructured.Unstructured, slots []slot) error {
	if index := slices.IndexFunc(slots, func(s slot) bool { return len(s.live()) == 0 }); index >= 0 {
		return p.createMaster(ctx, set, index)
	}
	if cmp.Or(field[string](set.Object, "spec", "strategy", "type"), rollingUpdate) != rollingUpdate {
		return nil
	}
	for _, s := range slots {
		if live := s.live(); len(live) > 1 && isRunning(live[len(live)-1]) {
			return p.delete(ctx, live[0])
		}
	}
	index := slices.IndexFunc(slots, func(s slot) bool { return len(s.updated) == 0 })
	if index < 0 || slices.ContainsFunc(slots, func(s slot) bool { return !s.settled() }) {
		return nil
	}
	return p.roll(ctx, set, index)
}

// roll first makes sure that the set has not been put on hold since it was read, which was before the Machines were.
func (p *pass) roll(ctx context.Context, set *unstructured.Unstructured, index int) error {
	latest := set.DeepCopy()
	if err := p.client.Get(ctx, client.ObjectKeyFromObject(set), latest); err != nil {
		return err
	}
	if latest.GetGeneration() != set.GetGeneration() {
		p.changed = true
		return nil
	}
	if err := p.createMaster(ctx, set, index); err != nil {
		return err
	}
	p.rolls.Add(1)
	return nil
}

func (p *pass) createMaster(ctx context.Context, set *unstructured.Unstructured, index int) error {
	original, err := decodeProviderSpec(p.install.Masters[index])
	if err != nil {
		return err
	}
	// The real name has a random part. This one is as unique, and the same in every run.
	name := fmt.Sprintf("%s-master-r%s-%d", p.install.Infrastructure.InfrastructureName, set.GetResourceVersion(), index)
	return p.create(ctx, p.newMaster(name, placed(templateOf(set), original)))
}

type machineSetStatus struct {
	Conditions          []metav1.Condition `json:"conditions,omitempty"`
	ObservedGeneration  int64              `json:"observedGeneration,omitempty"`
	Replicas            int                `json:"replicas,omitempty"`
	ReadyReplicas       int                `json:"readyReplicas,omitempty"`
	UpdatedReplicas     int                `json:"updatedReplicas,omitempty"`
	UnavailableReplicas int                `json:"unavailableReplicas,omitempty"`
}

func (p *pass) reportMachineSet(ctx context.Context, set *unstructured.Unstructured, slots []slot) error {
	var old machineSetStatus
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(field[map[string]any](set.Object, "status"), &old); err != nil {
		return err
	}
	status := machineSetStatus{Conditions: old.Conditions, ObservedGeneration: set.GetGeneration()}
	for _, s := range slots {
		ready := countRunning(s.live())
		status.Replicas += len(s.live()) + len(s.leaving)
		status.ReadyReplicas += ready
		status.UpdatedReplicas += countRunning(s.updated)
		status.UnavailableReplicas += 1 - min(ready, 1)
	}
	progressing := metav1.Condition{Type: "Progressing", Status: metav1.ConditionFalse, Reason: "AllReplicasUpdated", ObservedGeneration: set.GetGeneration()}
	if status.UpdatedReplicas < len(slots) {
		progressing.Status, progressing.Reason = metav1.ConditionTrue, "NeedsUpdateReplicas"
	}
	meta.SetStatusCondition(&status.Conditions, progressing)
	raw, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&status)
	if err != nil {
		return err
	}
	return p.setRawStatus(ctx, set, raw)
}

func countRunning(machines []*unstructured.Unstructured) (count int) {
	for _, machine := range machines {
		if isRunning(machine) {
			count++
		}
	}
	return count
}
