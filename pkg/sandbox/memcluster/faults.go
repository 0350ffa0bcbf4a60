package memcluster

import (
	"context"
	"errors"
	"io"
	"net/url"
	"path"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

// Service is the sim.Call.Service of every call to a cluster. The operation is a verb and a kind,
// as in PatchMachine or UpdateStatusService, and the resource is "<namespace>/<name>".
const Service = "kubernetes"

// Through returns a client whose calls are logged by calls and meet its faults, which may be shared with a cloud.
// A dry run counts as a read. Lag does nothing, since a cluster's reads are consistent.
func (c *Cluster) Through(calls *sim.Calls) *Client { return &Client{cluster: c, calls: calls} }

// DeliverHeld lets the writes that met the Hang fault, and that their callers have given up
// on, arrive after all. It returns the outcome of each, oldest first, as the cluster is now.
func (c *Client) DeliverHeld() []error {
	c.heldMu.Lock()
	defer c.heldMu.Unlock()
	outcomes := make([]error, len(c.held))
	for i, effect := range c.held {
		outcomes[i] = c.cluster.locked(effect)
	}
	c.held = nil
	return outcomes
}

func (c *Cluster) locked(effect func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return effect()
}

func (c *Client) call(ctx context.Context, verb string, t target, writes bool, effect func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if c.calls == nil {
		return c.cluster.locked(effect)
	}
	call := sim.Call{Service: Service, Operation: verb + t.kind.Kind, Resource: path.Join(t.key.Namespace, t.key.Name), Write: writes}
	var outcome error
	fault, err := c.calls.Do(ctx, call, func(sim.Fault) { outcome = c.cluster.locked(effect) })
	if fault == sim.Hang && writes {
		c.heldMu.Lock()
		defer c.heldMu.Unlock()
		c.held = append(c.held, effect)
	}
	if err != nil {
		return &url.Error{Op: call.Operation, URL: call.Resource, Err: err}
	}
	return reply(call, t, fault, outcome)
}

func reply(call sim.Call, t target, fault sim.Fault, outcome error) error {
	switch fault {
	case sim.Refuse:
		return apierrors.NewBadRequest("admission webhook denied the request (injected)")
	case sim.Deny:
		return apierrors.NewForbidden(t.resource(), t.key.Name, errors.New("no permission (injected)"))
	case sim.Throttle:
		return apierrors.NewTooManyRequests("too many requests (injected)", 1)
	case sim.Unavailable:
		return apierrors.NewServiceUnavailable("the server is unavailable (injected)")
	case sim.LoseReply:
		return &url.Error{Op: call.Operation, URL: call.Resource, Err: io.ErrUnexpectedEOF}
	default:
		return outcome
	}
}
