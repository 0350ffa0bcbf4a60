package machines

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Edits returns the steps of PlanEdits, and writes its notes to the memory.
//
// Deprecated: use PlanEdits.
func (p *ControlPlane) Edits(entry *cloud.MachineEntry, listed bool) []publish.Step {
	return p.stepsOf(func(plan *publish.Plan) { p.PlanEdits(plan, entry, listed) })
}

// Realign returns the steps of PlanRealign, and writes its notes to the memory.
//
// Deprecated: use PlanRealign.
func (p *ControlPlane) Realign(entry *cloud.MachineEntry) []publish.Step {
	return p.stepsOf(func(plan *publish.Plan) { p.PlanRealign(plan, entry) })
}

// Release returns the steps that PlanResume adds to the last Edits, and whether they wait for the set's operator.
//
// Deprecated: use PlanResume.
func (p *ControlPlane) Release() (steps []publish.Step, waits bool) {
	edits, plan := len(p.edits.Steps), publish.Plan{Steps: p.edits.Steps}
	p.edits = publish.Plan{}
	p.PlanResume(&plan)
	plan.ApplyNotes()
	return plan.Steps[edits:], plan.Has(awaitMachinesID)
}

func (p *ControlPlane) stepsOf(add func(*publish.Plan)) []publish.Step {
	p.edits = publish.Plan{}
	add(&p.edits)
	p.edits.ApplyNotes()
	return p.edits.Steps
}

// HeldAnnotation is SuspendedAnnotation.
//
// Deprecated: use SuspendedAnnotation.
const HeldAnnotation = SuspendedAnnotation

// Abandon is Resume.
//
// Deprecated: use Resume.
func Abandon(ctx context.Context, c client.Client) (string, error) { return Resume(ctx, c) }
