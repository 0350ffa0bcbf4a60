package api

import (
	"context"
	"time"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

const (
	// emergencyGrace is how much longer than the balancers' reads an emergency waits for the record and the Machines.
	emergencyGrace = 10 * time.Millisecond
	// rereadTimeout bounds the second try at those, after the close. Past it, repair tidies up.
	rereadTimeout = 3 * time.Second
)

var _ publish.Closer[Memory] = planner{}

// CloseFromMemory deletes the public balancer that the ledger remembers, if there is one.
func (p planner) CloseFromMemory(ctx context.Context, remembered Memory) (sent bool, err error) {
	if len(remembered.Cloud) == 0 {
		return false, nil
	}
	provider, err := p.connect(ctx)
	if err != nil {
		return false, err
	}
	closer, ok := provider.(cloud.APICloser)
	if !ok {
		return false, nil
	}
	return closer.CloseAPI(ctx, remembered.Cloud)
}

// closesFirst is true of an emergency with work to do. At rest, an urgent endpoint is observed like any other.
func (v *view) closesFirst() bool {
	if v.Goal.Scope == v1alpha1.External {
		return v.Urgent && v.exceedsList() && !v.rebuilds()
	}
	return v.Urgent && (!v.Settled || v.balancers.Public() != nil)
}

// planEmergencyList narrows the allow-list though the record or the Machines could not be read.
func (v *view) planEmergencyList(plan *publish.Plan) error {
	list, err := v.planList()
	plan.Append(list)
	plan.Add(publish.Read("read its record and the Machines", v.reread).WithID("reread").AfterCommit())
	return err
}

// planEmergency closes first, and tidies afterwards.
func (v *view) planEmergency(plan *publish.Plan) error {
	if err := v.balancers.PlanClose(plan); err != nil {
		return err
	}
	if v.unread != nil {
		says := "put its record and the Machines in order, though it is closed"
		plan.Add(publish.Read(says, v.reread).WithID("reread").AfterCommit())
		return nil //nolint:nilerr // What could not be read must not stop the close.
	}
	var tidy publish.Plan
	v.planUnlink(&tidy)
	v.controlPlane.PlanResume(&tidy)
	for i, step := range tidy.Steps {
		tidy.Steps[i] = step.AfterCommit()
	}
	plan.Append(tidy)
	return nil
}

func (v *view) reread(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, rereadTimeout)
	defer cancel()
	v.unread = v.readDependents(ctx)()
	return v.unread
}
