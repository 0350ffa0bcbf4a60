package gcp

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/compute/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// frontend is the public side of the API in one of the installer's layouts: a
// reserved address, and a forwarding rule from there to a target.
type frontend struct {
	scope
	*frontendMemory
	save func()
	// name is that of both the rule and its target, which is in targetCollection.
	name, targetCollection, addressName string

	rule *compute.ForwardingRule
	// unread is why the operations are not known.
	unread error
	// address and targetLink are read only when a plan needs them.
	address     *compute.Address
	addressRead bool
	targetLink  string
	// behindTarget comes with targetLink, and saves reading the target again.
	behindTarget func(context.Context) (members, error)

	// started is true if this view began the running operation, and so answers for its failure.
	started  bool
	polledAt time.Time
	warnings []string
}

// observe reads the operations before the rule, so that one that ends in between is not missed by both reads.
func (f *frontend) observe(ctx context.Context, request cloud.APIRequest) error {
	patient := ctx
	if request.Urgent {
		var cancel context.CancelFunc
		patient, cancel = context.WithTimeout(ctx, cloud.UrgentTimeout)
		defer cancel()
	}
	f.unread = f.readOperations(patient, request.Dirty)
	if err := f.readRule(ctx); err != nil {
		return err
	}
	if f.unread != nil && request.Urgent && f.rule != nil {
		// GCP itself turns the deletion down if an operation is in its way.
		f.Running = nil
	}
	return nil
}

func (f *frontend) readRule(ctx context.Context) error {
	rule, err := f.findRule(ctx, f.name)
	if err != nil {
		return err
	}
	if rule != nil && !f.links(rule.Target, f.targetCollection, f.name) {
		return publish.Refusef("the forwarding rule %s does not lead to this cluster's %s/%s, so it is left alone; "+
			"delete it, or point it there", f.name, f.targetCollection, f.name)
	}
	f.rule, f.Exists = rule, rule != nil
	return nil
}

func (f *frontend) readAddress(ctx context.Context) error {
	address, err := find(ctx, f.addresses+"get", f.getAddress, f.addressName)
	if err == nil {
		f.address, f.addressRead = address, true
	}
	return err
}

func (f *frontend) readTarget(ctx context.Context) error {
	found, err := find(ctx, f.targets+"get", f.getTarget, f.name)
	if found != nil {
		f.targetLink, f.behindTarget = found.link, found.members
	}
	return err
}

// readParts reads the target and, if the cluster has this frontend, its address. A blueprint shows that beforehand.
func (f *frontend) readParts(ctx context.Context) error {
	if f.Blueprint == nil {
		if err := f.readTarget(ctx); err != nil || f.targetLink == "" {
			return err
		}
		return f.readAddress(ctx)
	}
	var reads errgroup.Group
	reads.Go(func() error { return f.readTarget(ctx) })
	reads.Go(func() error { return f.readAddress(ctx) })
	return reads.Wait()
}

func (f *frontend) readMembers(ctx context.Context) (members, error) {
	if f.behindTarget != nil {
		return f.behindTarget(ctx)
	}
	return f.getMembers(ctx, f.name)
}

func (f *frontend) doing(t task) bool { return f.Running != nil && f.Running.Task == t }

// complete is also true of a rule that is being deleted: until that is done, it may let traffic in.
func (f *frontend) complete() bool { return f.rule != nil && !f.doing(createRule) }

func (f *frontend) planClose(plan *publish.Plan) {
	f.planWait(plan)
	if f.rule != nil && !f.doing(deleteRule) || f.doing(createRule) {
		plan.Add(f.step(deleteRule, func(ctx context.Context, id string) (*compute.Operation, error) {
			return f.deleteRule(ctx, id, f.name)
		}))
	}
}

// deleteUnread deletes the rule without reading it. That it is gone already is no error.
func (f *frontend) deleteUnread(ctx context.Context) error {
	_, permission := f.describe(deleteRule)
	id := string(uuid.NewUUID())
	_, err := call(ctx, permission, func(ctx context.Context) (*compute.Operation, error) {
		return f.deleteRule(ctx, id, f.name)
	})
	if cloud.Is(err, cloud.NotFound) {
		return nil
	}
	return err
}

// planRelease gives back an address that we reserved for an opening that never served.
func (f *frontend) planRelease(plan *publish.Plan, dirty bool) {
	switch {
	case !f.SpareAddress || f.rule != nil || f.Running != nil:
	case !f.addressRead:
		says := "look for the unused address " + f.addressName
		plan.Add(publish.Read(says, f.readAddress).WithID("read-address", f.addressName))
	case f.address != nil && f.address.Description == ourDescription && len(f.address.Users) == 0:
		plan.Add(f.step(releaseAddress, func(ctx context.Context, id string) (*compute.Operation, error) {
			return f.deleteAddress(ctx, id, f.addressName)
		}).AfterCommit())
	default:
		// A request that a crash cut off may yet arrive.
		plan.Remember(func() { f.SpareAddress = dirty && f.address == nil })
	}
}
