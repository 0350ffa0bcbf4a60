package gcp

import (
	"context"
	"errors"
	"time"

	"google.golang.org/api/compute/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// globalChanges follows the operations on a few global resources, one at a time.
type globalChanges struct {
	*cloud.FirewallMemory
	// subject names the resources, and permission is blamed for an operation that is denied.
	subject, permission string
	// scope is that of their project.
	scope func(context.Context) (scope, error)
	// concerns reports whether a link leads to one of them.
	concerns func(s scope, link string) bool
	reread   func(context.Context) error

	// started is true if this value began the operation that is running.
	started  bool
	polledAt time.Time
}

func (f *globalChanges) start(ctx context.Context, permission string, do send) error {
	id := string(uuid.NewUUID())
	op, err := call(ctx, permission, func(ctx context.Context) (*compute.Operation, error) { return do(ctx, id) })
	if err == nil {
		f.Operation, f.started, f.polledAt = op.Name, true, time.Time{}
		return nil
	}
	if overtaken(err) && f.readOperations(ctx, true) == nil {
		return f.reread(ctx)
	}
	return err
}

func (f *globalChanges) planWait(plan *publish.Plan) {
	if f.Operation != "" {
		plan.Add(f.waiting())
	}
}

func (f *globalChanges) waiting() publish.Step {
	wait := publish.Await("GCP to change "+f.subject, operationTimeout, f.poll).
		WithID("await-firewall-operation").Persistently().AfterCommit()
	if f.Failure != "" {
		wait = wait.Failing(errors.New(f.Failure))
	}
	return wait
}

func (f *globalChanges) poll(ctx context.Context) error {
	if time.Since(f.polledAt) < pollInterval {
		return nil
	}
	f.polledAt = time.Now()
	ended, failure, err := f.follow(ctx)
	if ended {
		err = f.reread(ctx)
	}
	if !ended || err != nil {
		return err
	}
	f.end(failure)
	if failure != nil && f.started {
		return failure
	}
	return nil
}

func (f *globalChanges) follow(ctx context.Context) (ended bool, failure *cloud.Error, err error) {
	global, err := f.scope(ctx)
	if err != nil {
		return false, nil, err
	}
	return global.pollOperation(ctx, f.Operation, f.permission)
}

func (f *globalChanges) end(failure *cloud.Error) {
	if *f.FirewallMemory = (cloud.FirewallMemory{}); failure != nil {
		f.Failure = failure.Error()
	}
}

// readOperations follows up the operation that we remember. If an outcome is unknown, it also
// asks for any that a lost reply or a crash has kept us from remembering.
func (f *globalChanges) readOperations(ctx context.Context, inDoubt bool) error {
	if f.Operation != "" {
		ended, failure, err := f.follow(ctx)
		if !ended {
			return err
		}
		f.end(failure)
	}
	if !inDoubt {
		return nil
	}
	global, err := f.scope(ctx)
	if err != nil {
		return err
	}
	op, err := global.findUnfinished(ctx, func(op *compute.Operation) bool { return f.concerns(global, op.TargetLink) })
	if op != nil {
		f.Operation = op.Name
	}
	return err
}
