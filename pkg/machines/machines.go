// Package machines keeps a load balancer listed, or not, in the control plane
// Machines and in their set, without rolling a master.
//
// The objects are edited as raw JSON: their provider specs belong to others.
package machines

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Namespace holds the Machines and their set.
const Namespace = "openshift-machine-api"

var (
	// MachineKind is the kind of a Machine.
	MachineKind = schema.GroupVersionKind{Group: "machine.openshift.io", Version: "v1beta1", Kind: "Machine"}
	// SetKind is the kind of the control plane's set.
	SetKind = schema.GroupVersionKind{Group: "machine.openshift.io", Version: "v1", Kind: "ControlPlaneMachineSet"}
	// Masters selects the control plane Machines.
	Masters = client.MatchingLabels{"machine.openshift.io/cluster-api-machine-role": "master"}
)

// Memory is what must be known to put an entry back as it was.
type Memory struct {
	// Position is where the entry stood in its list. The set's operator minds the order.
	Position *int `json:"position,omitempty"`
	// Unanswered is true from just before the Machines are edited until each edit is known to have landed or failed.
	Unanswered bool `json:"unanswered,omitempty"`
}

// ControlPlane is the Machines and their set, as observed.
type ControlPlane struct {
	// Advice gives another way to the goal, or "", which an error offers when the set's operator is in the way.
	Advice func() string

	client   client.Client
	memory   *Memory
	machines []*unstructured.Unstructured
	set      *set
	// edits is the plan behind the deprecated Edits, for Release.
	edits publish.Plan
	// unanswered is Memory.Unanswered without the edit that is only planned.
	unanswered atomic.Bool
}

// Observe reads the Machines and the set. A cluster may have neither.
func Observe(ctx context.Context, c client.Client, memory *Memory) (*ControlPlane, error) {
	plane := &ControlPlane{Advice: func() string { return "" }, client: c, memory: memory, set: &set{client: c}}
	plane.unanswered.Store(memory.Unanswered)
	var group errgroup.Group
	group.Go(func() error { return plane.set.read(ctx) })
	group.Go(func() error { return plane.listMachines(ctx) })
	err := group.Wait()
	if _, suspended := plane.set.suspension(); suspended && err == nil {
		// Resuming needs them in the order of refresh.
		err = plane.listMachines(ctx)
	}
	return plane, err
}

func (p *ControlPlane) listMachines(ctx context.Context) error {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(MachineKind.GroupVersion().WithKind(MachineKind.Kind + "List"))
	if err := p.client.List(ctx, list, client.InNamespace(Namespace), Masters); !cluster.IsAbsent(err) && err != nil {
		return fmt.Errorf("list the control plane Machines: %w", err)
	}
	p.machines = nil
	for i := range list.Items {
		p.machines = append(p.machines, &list.Items[i])
	}
	return nil
}

// PlanEdits adds the steps after which every Machine and an active set list the entry, or none does.
func (p *ControlPlane) PlanEdits(plan *publish.Plan, entry *cloud.MachineEntry, listed bool) {
	if entry == nil {
		return
	}
	var wrong []*unstructured.Unstructured
	for _, object := range p.objects() {
		position := indexOf(object, entry)
		if position >= 0 {
			plan.Remember(func() { p.memory.Position = &position })
		}
		if (position >= 0) != listed {
			wrong = append(wrong, object)
		}
	}
	if len(wrong) == 0 {
		return
	}
	says := fmt.Sprintf("take %s out of the control plane Machines", entry.Name)
	if listed {
		says = fmt.Sprintf("list %s in the control plane Machines", entry.Name)
	}
	suspend := p.suspend()
	plan.Add(suspend...)
	if len(suspend) == 0 {
		plan.Remember(func() { p.memory.Unanswered = true })
	}
	edit := func(ctx context.Context) error { return p.edit(ctx, wrong, entry, listed) }
	plan.Add(publish.Change(says, edit).WithID("edit-machines"))
}

// PlanRealign is PlanEdits for an entry that may be listed or not. If an edit was cut
// short, it brings the Machines back to the template, so that the suspension can end.
func (p *ControlPlane) PlanRealign(plan *publish.Plan, entry *cloud.MachineEntry) {
	if _, suspended := p.set.suspension(); suspended {
		p.PlanEdits(plan, entry, indexOf(p.set.object, entry) >= 0)
	}
}

// objects are the Machines, and then the set if it is active.
func (p *ControlPlane) objects() []*unstructured.Unstructured {
	if !p.set.active() {
		return p.machines
	}
	return append(slices.Clone(p.machines), p.set.object)
}

// turn orders the edits, so that the set's status can vouch for them all. It counts only Machines that run,
// but its operator learns of Machines in order, so one that it counts vouches for those edited earlier.
// The template comes last, since its generation dates the status.
//
// While no ready Machine is up to date, as in the first step of a roll, none can vouch. If the operator's watch on
// Machines stalls just then, it may delete the unfinished replacement and create another.
func turn(object *unstructured.Unstructured) int {
	switch {
	case object.GetKind() == SetKind.Kind:
		return 2
	case text(object, "status", "phase") == "Running":
		return 1
	}
	return 0
}

const turns = 3

func (p *ControlPlane) edit(ctx context.Context, objects []*unstructured.Unstructured,
	entry *cloud.MachineEntry, listed bool,
) error {
	defer func() { p.memory.Unanswered = p.unanswered.Load() }()
	var byTurn [turns][]*unstructured.Unstructured
	for _, object := range objects {
		byTurn[turn(object)] = append(byTurn[turn(object)], object)
	}
	for _, together := range byTurn {
		var group errgroup.Group
		for _, object := range together {
			group.Go(func() error { return p.patch(ctx, object, entry, listed) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

func (p *ControlPlane) patch(ctx context.Context, object *unstructured.Unstructured,
	entry *cloud.MachineEntry, listed bool,
) error {
	var value any
	if err := json.Unmarshal(entry.Value, &value); err != nil {
		return fmt.Errorf("read the entry for %s: %w", entry.Name, err)
	}
	edit := func(object *unstructured.Unstructured) error {
		entries := entriesOf(object, entry.List)
		switch position := indexOf(object, entry); {
		case listed && position < 0 && p.memory.Position != nil:
			entries = slices.Insert(entries, min(*p.memory.Position, len(entries)), value)
		case listed && position < 0:
			entries = append(entries, value)
		case !listed && position >= 0:
			entries = slices.Delete(entries, position, position+1)
		}
		return setEntries(object, entry.List, entries)
	}
	err := p.explain(cluster.Patch(ctx, p.client, object, edit))
	if apierrors.IsNotFound(err) {
		// What is gone needs no edit, and editing our copy takes it out of the plan.
		return edit(object)
	}
	if publish.Unanswered(err) && object.GetKind() == MachineKind.Kind {
		p.unanswered.Store(true)
	}
	if err != nil {
		return fmt.Errorf("patch the %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return nil
}
