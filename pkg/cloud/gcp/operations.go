package gcp

import (
	"context"
	"time"

	"google.golang.org/api/compute/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

const (
	// operationTimeout is more than a write has, so a write waits for as long as it can.
	operationTimeout = time.Minute
	pollInterval     = 400 * time.Millisecond
)

// task is what an operation does.
type task string

const (
	createRule     task = "createRule"
	deleteRule     task = "deleteRule"
	labelRule      task = "labelRule"
	reserveAddress task = "reserveAddress"
	releaseAddress task = "releaseAddress"
	// otherTask is a change that we never make.
	otherTask task = "other"
)

// operation is a change that GCP has accepted. It cannot be cancelled, and it may yet fail.
type operation struct {
	Name string `json:"name"`
	Task task   `json:"task"`
}

// describe gives a task's sentence and its permission.
func (f *frontend) describe(t task) (says, permission string) {
	switch t {
	case createRule:
		return "create the public forwarding rule " + f.name, f.rules + "create"
	case deleteRule:
		return "delete the public forwarding rule " + f.name, f.rules + "delete"
	case labelRule:
		return "label the forwarding rule " + f.name, f.rules + "setLabels"
	case reserveAddress:
		return "reserve the address " + f.addressName, f.addresses + "create"
	case releaseAddress:
		return "release the unused address " + f.addressName, f.addresses + "delete"
	default:
		return "finish another change to " + f.name, f.operations + "get"
	}
}

// taskOf says what an operation does to the frontend, or "" if it concerns something else.
func (f *frontend) taskOf(op *compute.Operation) task {
	var tasks map[string]task
	switch {
	case f.links(op.TargetLink, "forwardingRules", f.name):
		tasks = map[string]task{"insert": createRule, "delete": deleteRule, "setLabels": labelRule}
	case f.links(op.TargetLink, "addresses", f.addressName):
		tasks = map[string]task{"insert": reserveAddress, "delete": releaseAddress}
	default:
		return ""
	}
	if t, known := tasks[op.OperationType]; known {
		return t
	}
	return otherTask
}

// send starts an operation. GCP ignores a repeat that has the same request id.
type send func(ctx context.Context, requestID string) (*compute.Operation, error)

func (f *frontend) step(t task, do send) publish.Step {
	says, _ := f.describe(t)
	return publish.Change(says, func(ctx context.Context) error {
		return f.start(ctx, t, do)
	}).WithID("operation", string(t), f.rules)
}

func (f *frontend) start(ctx context.Context, t task, do send) error {
	defer f.save()
	_, permission := f.describe(t)
	id := string(uuid.NewUUID())
	op, err := call(ctx, permission, func(ctx context.Context) (*compute.Operation, error) { return do(ctx, id) })
	if err == nil {
		f.Running, f.started, f.polledAt = &operation{Name: op.Name, Task: t}, true, time.Time{}
		return nil
	}
	if overtaken(err) && f.readOperations(ctx, true) == nil && (f.Running != nil || f.reread(ctx, t) == nil && f.achieved(t)) {
		return nil
	}
	return f.excuse(t, err)
}

// overtaken reports whether another operation came first, such as our own whose reply was lost.
func overtaken(err error) bool {
	return cloud.HasCode(err, "alreadyExists") || cloud.HasCode(err, "resourceNotReady") || cloud.Is(err, cloud.NotFound)
}

// excuse turns a failure to label into a warning: labels are not worth keeping the API closed for.
func (f *frontend) excuse(t task, err error) error {
	if t != labelRule {
		return err
	}
	f.Unlabelled = false
	f.warnings = append(f.warnings, "the forwarding rule "+f.name+" is left without its labels: "+err.Error())
	return nil
}

// reread reads what a task has changed.
func (f *frontend) reread(ctx context.Context, t task) error {
	if t == reserveAddress || t == releaseAddress {
		return f.readAddress(ctx)
	}
	f.addressRead = false
	return f.readRule(ctx)
}

func (f *frontend) achieved(t task) bool {
	return t == createRule && f.rule != nil || t == deleteRule && f.rule == nil ||
		t == reserveAddress && f.address != nil || t == releaseAddress && f.address == nil
}

func (f *frontend) planWait(plan *publish.Plan) {
	if f.Running == nil {
		return
	}
	says, _ := f.describe(f.Running.Task)
	wait := publish.Await("GCP to "+says, operationTimeout, f.refresh).
		WithID("await-operation", string(f.Running.Task), f.rules).Persistently()
	if f.Failed != nil && f.Failed.Task == f.Running.Task {
		wait = wait.Failing(f.Failed.Cause)
	}
	plan.Add(wait)
}

// refresh asks whether the running operation has ended. If GCP does not say, it has not.
func (f *frontend) refresh(ctx context.Context) error {
	if time.Since(f.polledAt) < pollInterval {
		return nil
	}
	defer f.save()
	f.polledAt = time.Now()
	t := f.Running.Task
	ended, failure, err := f.poll(ctx)
	if ended {
		err = f.reread(ctx, t)
	}
	if cloud.Is(err, cloud.Transient) {
		return nil
	}
	if !ended || err != nil {
		return err
	}
	started := f.started
	f.end(failure)
	if failure != nil && started && !f.achieved(t) {
		return f.excuse(t, failure)
	}
	return nil
}

func (f *frontend) poll(ctx context.Context) (ended bool, failure *cloud.Error, err error) {
	_, permission := f.describe(f.Running.Task)
	return f.pollOperation(ctx, f.Running.Name, permission)
}

// pollOperation takes an operation that GCP no longer knows for one that ended long ago.
func (s scope) pollOperation(ctx context.Context, name, permission string) (ended bool, failure *cloud.Error, err error) {
	op, err := find(ctx, s.operations+"get", s.getOperation, name)
	if err != nil || op != nil && op.Status != "DONE" {
		return false, nil, err
	}
	if op != nil && op.Error != nil && len(op.Error.Errors) > 0 {
		failure = verdict(permission, int(op.HttpErrorStatusCode), op.Error.Errors[0].Code, op.Error.Errors[0].Message)
		failure.RequestID = op.Name
	}
	return true, failure, nil
}

func (f *frontend) end(failure *cloud.Error) {
	f.Failed = nil
	if failure != nil {
		f.Failed = &failedOperation{Task: f.Running.Task, Cause: failure}
	}
	f.Unlabelled = f.Unlabelled && !f.doing(labelRule)
	f.Running, f.started = nil, false
}

// readOperations follows up the operation that we remember. If an outcome is unknown, it also
// asks for any that a lost reply or a crash has kept us from remembering.
func (f *frontend) readOperations(ctx context.Context, inDoubt bool) error {
	if f.Running != nil {
		ended, failure, err := f.poll(ctx)
		if !ended {
			return err
		}
		f.end(failure)
	}
	if !inDoubt {
		return nil
	}
	op, err := f.findUnfinished(ctx, func(op *compute.Operation) bool { return f.taskOf(op) != "" })
	if op != nil {
		f.Running = &operation{Name: op.Name, Task: f.taskOf(op)}
	}
	return err
}

// findUnfinished returns the first running operation that matches, or nil.
func (s scope) findUnfinished(ctx context.Context, matches func(*compute.Operation) bool) (*compute.Operation, error) {
	for page, more := "", true; more; more = page != "" {
		list, err := call(ctx, s.operations+"list", func(ctx context.Context) (*compute.OperationList, error) {
			return s.listUnfinished(ctx, page)
		})
		if err != nil {
			return nil, err
		}
		for _, op := range list.Items {
			if op.Status != "DONE" && matches(op) {
				return op, nil
			}
		}
		page = list.NextPageToken
	}
	return nil, nil
}
