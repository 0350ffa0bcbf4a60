package machines

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

const (
	// fenceAnnotation is on a Machine for a moment only.
	fenceAnnotation = v1alpha1.GroupName + "/fence"
	// resumeTimeout is how long a write waits for the operator to see the edits, before it leaves that to repair.
	resumeTimeout = 2 * time.Second
	// awaitMachinesID identifies that wait.
	awaitMachinesID = "await-machines"
)

// PlanResume adds the steps that give the set its own strategy back. The plan must have the edits already.
func (p *ControlPlane) PlanResume(plan *publish.Plan) {
	record, suspended := p.set.suspension()
	if !suspended && !plan.Has(suspendID) {
		plan.Remember(p.forgetUnanswered)
		return
	}
	if p.unanswered.Load() {
		const says = "make sure that no unanswered edit of a Machine can still arrive"
		plan.Add(publish.Change(says, p.fence).WithID("fence-machines").AfterCommit())
	}
	if strategy(p.set.object) == onDelete && !p.editsSeen(record) {
		const what = "the control plane machine set to report its Machines as up to date"
		plan.Add(publish.Await(what, resumeTimeout, p.refresh).WithID(awaitMachinesID).AfterCommit())
	}
	restore := func(ctx context.Context) error { return p.patchSet(ctx, p.set.object, record.restore) }
	const says = "give the control plane machine set its own strategy back"
	plan.Add(publish.Change(says, restore).WithID("resume-set").AfterCommit())
}

func (p *ControlPlane) forgetUnanswered() {
	p.unanswered.Store(false)
	p.memory.Unanswered = false
}

// editsSeen reports whether the operator has caught up with every edit made under the suspension.
func (p *ControlPlane) editsSeen(record suspension) bool {
	set, seen := p.set.object, p.set.seen()
	if generation := set.GetGeneration(); seen < generation {
		// Nothing is edited under a suspension that the operator has not seen.
		return record.Generation == generation
	}
	// Both counts leave out a Machine that is not ready, and both take in a replacement. What was not
	// known to be up to date before the suspension, or has been outdated by someone else, is not ours to wait for.
	outdated := number(set, "status", "readyReplicas") - number(set, "status", "updatedReplicas")
	unknownBefore := max(record.Replicas, number(set, "spec", "replicas")) - record.Updated
	return outdated <= max(unknownBefore, 0) || outdated <= p.outdatedByOthers()
}

// refresh reads the Machines after the set. Once the operator has seen the template, that
// finds every Machine which it may have created from the old one.
func (p *ControlPlane) refresh(ctx context.Context) error {
	fresh := set{client: p.client}
	if err := fresh.read(ctx); err != nil {
		return err
	}
	if fresh.object != nil && fresh.seen() >= fresh.object.GetGeneration() {
		if err := p.listMachines(ctx); err != nil {
			return err
		}
	}
	*p.set = fresh
	return nil
}

// fence moves each Machine's version on. An edit is tied to a version, and one
// that arrived after the set has resumed would roll a master.
func (p *ControlPlane) fence(ctx context.Context) error {
	mark := func(object *unstructured.Unstructured) error {
		return unstructured.SetNestedField(object.Object, object.GetResourceVersion(), "metadata", "annotations",
			fenceAnnotation)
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
	p.forgetUnanswered()
	return nil
}

// Resume ends a suspension for a server that will not finish its work, and says what it did, if anything. A set whose
// Machines differ from its template stays at OnDelete, since its own strategy would replace the masters.
func Resume(ctx context.Context, c client.Client) (string, error) {
	p, err := Observe(ctx, c, &Memory{})
	if err != nil {
		return "", err
	}
	record, suspended := p.set.suspension()
	if !suspended {
		return "", nil
	}
	did := "gave the control plane machine set its own strategy back"
	if !p.balancersAgree() {
		did = fmt.Sprintf("left the control plane machine set at OnDelete, or it would replace masters: "+
			"make its template and the Machines list the same load balancers, then set its strategy to %q",
			record.Strategy)
		record.Strategy = onDelete
	}
	return did, p.patchSet(ctx, p.set.object, record.restore)
}
