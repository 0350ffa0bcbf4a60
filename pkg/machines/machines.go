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
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Namespace holds the Machines and their set.
const Namespace = "openshift-machine-api"

// fenceAnnotation is on a Machine for a moment only.
const fenceAnnotation = v1alpha1.GroupName + "/fence"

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
	client   client.Client
	memory   *Memory
	machines []*unstructured.Unstructured
	set      *set
	// unanswered is Memory.Unanswered without the edit that is only planned.
	unanswered atomic.Bool
}

// Observe reads the Machines and the set. A cluster may have neither.
func Observe(ctx context.Context, c client.Client, memory *Memory) (*ControlPlane, error) {
	plane := &ControlPlane{client: c, memory: memory, set: &set{client: c}}
	plane.unanswered.Store(memory.Unanswered)
	var group errgroup.Group
	group.Go(func() error { return plane.set.read(ctx) })
	group.Go(func() error {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(MachineKind.GroupVersion().WithKind(MachineKind.Kind + "List"))
		if err := c.List(ctx, list, client.InNamespace(Namespace), Masters); !isAbsent(err) && err != nil {
			return fmt.Errorf("list the control plane Machines: %w", err)
		}
		for i := range list.Items {
			plane.machines = append(plane.machines, &list.Items[i])
		}
		return nil
	})
	return plane, group.Wait()
}

func isAbsent(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }

// Edits returns the steps after which every Machine and the set list the entry, or none does.
func (p *ControlPlane) Edits(entry *cloud.MachineEntry, listed bool) []publish.Step {
	if entry == nil {
		return nil
	}
	var wrong []*unstructured.Unstructured
	for _, object := range p.objects() {
		position := indexOf(entriesOf(object, entry), entry)
		if position >= 0 {
			p.memory.Position = &position
		}
		if (position >= 0) != listed {
			wrong = append(wrong, object)
		}
	}
	if len(wrong) == 0 {
		return nil
	}
	says := fmt.Sprintf("take %s out of the control plane Machines", entry.Name)
	if listed {
		says = fmt.Sprintf("list %s in the control plane Machines", entry.Name)
	}
	hold := p.set.hold()
	p.memory.Unanswered = p.memory.Unanswered || len(hold) == 0
	return append(hold, publish.Change(says, func(ctx context.Context) error { return p.edit(ctx, wrong, entry, listed) }))
}

// objects are the Machines, and then the set.
func (p *ControlPlane) objects() []*unstructured.Unstructured {
	if p.set.object == nil {
		return p.machines
	}
	return append(slices.Clone(p.machines), p.set.object)
}

// edit changes the set last. So once its status has caught up with that change, it has with the Machines too.
func (p *ControlPlane) edit(ctx context.Context, objects []*unstructured.Unstructured, entry *cloud.MachineEntry, listed bool) error {
	defer func() { p.memory.Unanswered = p.unanswered.Load() }()
	var group errgroup.Group
	var template *unstructured.Unstructured
	for _, object := range objects {
		if object.GetKind() == SetKind.Kind {
			template = p.set.object
			continue
		}
		group.Go(func() error { return p.patch(ctx, object, entry, listed) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if template == nil {
		return p.set.outwait(ctx)
	}
	return p.patch(ctx, template, entry, listed)
}

func (p *ControlPlane) patch(ctx context.Context, object *unstructured.Unstructured, entry *cloud.MachineEntry, listed bool) error {
	var value any
	if err := json.Unmarshal(entry.Value, &value); err != nil {
		return fmt.Errorf("read the entry for %s: %w", entry.Name, err)
	}
	edit := func(object *unstructured.Unstructured) error {
		entries := entriesOf(object, entry)
		switch position := indexOf(entries, entry); {
		case listed && position < 0 && p.memory.Position != nil:
			entries = slices.Insert(entries, min(*p.memory.Position, len(entries)), value)
		case listed && position < 0:
			entries = append(entries, value)
		case !listed && position >= 0:
			entries = slices.Delete(entries, position, position+1)
		}
		return unstructured.SetNestedSlice(object.Object, entries, pathOf(object, entry)...)
	}
	err := cluster.Patch(ctx, p.client, object, edit)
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

// Release returns the steps that give the set its own strategy back. They
// must follow the Edits. Stalled says that they should no longer hold up other work.
func (p *ControlPlane) Release() (steps []publish.Step, stalled bool) {
	steps, stalled = p.set.release()
	switch {
	case len(steps) == 0:
		p.unanswered.Store(false)
		p.memory.Unanswered = false
	case p.unanswered.Load():
		steps = slices.Insert(steps, 0, publish.Change("make sure that no unanswered edit of a Machine can still arrive", p.fence).AfterCommit())
	}
	return steps, stalled
}

// fence moves each Machine's version on. An edit is tied to a version, and one that arrived after the release would roll a master.
func (p *ControlPlane) fence(ctx context.Context) error {
	mark := func(object *unstructured.Unstructured) error {
		return unstructured.SetNestedField(object.Object, object.GetResourceVersion(), "metadata", "annotations", fenceAnnotation)
	}
	unmark := func(object *unstructured.Unstructured) error {
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", fenceAnnotation)
		return nil
	}
	for _, machine := range p.machines {
		for _, edit := range []func(*unstructured.Unstructured) error{mark, unmark} {
			if err := cluster.Patch(ctx, p.client, machine, edit); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("patch the Machine %s: %w", machine.GetName(), err)
			}
		}
	}
	p.unanswered.Store(false)
	p.memory.Unanswered = false
	return nil
}

func pathOf(object *unstructured.Unstructured, entry *cloud.MachineEntry) []string {
	path := []string{"spec", "providerSpec", "value", entry.List}
	if object.GetKind() == SetKind.Kind {
		return append([]string{"spec", "template", "machines_v1beta1_machine_openshift_io"}, path...)
	}
	return path
}

func entriesOf(object *unstructured.Unstructured, entry *cloud.MachineEntry) []any {
	entries, _, _ := unstructured.NestedSlice(object.Object, pathOf(object, entry)...)
	return entries
}

func indexOf(entries []any, entry *cloud.MachineEntry) int {
	return slices.IndexFunc(entries, func(element any) bool {
		if fields, ok := element.(map[string]any); ok {
			element = fields["name"]
		}
		return element == entry.Name
	})
}
