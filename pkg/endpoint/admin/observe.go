package admin

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/pkg/balancer"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Memory says what is ours, when a Service or its label is gone and cannot.
type Memory struct {
	OwnsName bool      `json:"ownsName,omitempty"`
	Service  types.UID `json:"service,omitempty"`
	// Addresses are those of our balancers, to which the records may lead. Spaces separate them.
	Addresses string `json:"addresses,omitempty"`
	// Unconfirmed is a new allow-list on which the cloud controller has yet to report.
	// It is kept only where the cloud's own rules may not be read.
	Unconfirmed *unconfirmed `json:"unconfirmed,omitempty"`
	// PrivateChange and PublicChange are changes to the records that have yet to reach every name server.
	PrivateChange string               `json:"privateChange,omitempty"`
	PublicChange  string               `json:"publicChange,omitempty"`
	Firewall      cloud.FirewallMemory `json:"firewall,omitzero"`
}

type unconfirmed struct {
	// Sync is the cloud controller's last report before the change.
	Sync  string    `json:"sync"`
	Until time.Time `json:"until"`
}

type planner struct {
	client  client.Client
	facts   cluster.Facts
	connect cloud.Connector
}

type view struct {
	planner
	publish.Request[Goal, Memory]
	provider cloud.Provider
	host     string

	service *corev1.Service
	records balancer.Records
	sync    cluster.Sync
	lb      balancer.Finder
	// inspection is nil until the balancer has been read in depth.
	inspection *inspection
	// firewall is nil on a cloud that needs no rules of ours.
	firewall cloud.Firewall
	// propagation is the latest answer on the records' changes.
	propagation propagation

	// unread is why an observation that may not fail lacks the records or the balancer.
	unread error

	// created is true if this view made the Service.
	created bool
	// syncBeforeChange is set if this view changed the allow-list: it is the cloud controller's last report until then.
	syncBeforeChange *string

	successor        successorState
	successorService *corev1.Service
}

func (p planner) Observe(ctx context.Context, request publish.Request[Goal, Memory]) (publish.View[Goal], error) {
	v := &view{planner: p, Request: request, host: request.Name + "." + p.facts.Domain}
	if err := v.readService(ctx); err != nil {
		return nil, err
	}
	if err := v.findSuccessor(ctx); err != nil {
		return nil, err
	}
	if !request.Urgent && !v.isHandingOver() {
		return v, v.readCloud(ctx)
	}
	// Letting fewer in begins with the Service, so it does not wait for the cloud.
	if len(v.closing()) > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, cloud.UrgentTimeout)
		defer cancel()
	}
	if v.unread = v.readCloud(ctx); v.unread != nil {
		v.records, v.lb.Found = nil, nil
	}
	return v, nil
}

func (v *view) readCloud(ctx context.Context) (err error) {
	if v.provider, err = v.connect(ctx); err != nil {
		return err
	}
	var reads errgroup.Group
	reads.Go(func() error {
		if err := v.findBalancer(ctx); err != nil || v.lb.Found == nil || v.Goal.Absent {
			return err
		}
		return v.inspect(ctx)
	})
	reads.Go(func() (err error) {
		if v.records, err = balancer.ReadRecords(ctx, v.provider, v.host); err != nil {
			return err
		}
		return v.readPropagation(ctx)
	})
	reads.Go(func() error { return v.observeFirewall(ctx) })
	reads.Go(func() error { return v.judgeSuccessor(ctx) })
	return reads.Wait()
}

func (v *view) refresh(ctx context.Context) error {
	if err := v.readService(ctx); err != nil {
		return err
	}
	return v.findBalancer(ctx)
}

// readService reads the Service and the cloud controller's last report on it.
func (v *view) readService(ctx context.Context) error {
	service, err := v.findService(ctx, v.Name)
	if err != nil {
		return err
	}
	v.service = service
	if service == nil || v.Goal.Absent {
		return nil
	}
	sync, err := cluster.LastSync(ctx, v.client, service)
	if err != nil {
		return err
	}
	v.sync = sync
	awaited := v.Memory.Unconfirmed
	if awaited != nil && (awaited.Sync != sync.Version || time.Now().After(awaited.Until)) {
		v.Memory.Unconfirmed = nil
	}
	return nil
}

func (v *view) findService(ctx context.Context, name string) (*corev1.Service, error) {
	service, err := cluster.Find[corev1.Service](ctx, v.client, Namespace, name)
	if err != nil {
		return nil, fmt.Errorf("read the Service %s/%s: %w", Namespace, name, err)
	}
	return service, nil
}

// findBalancer is of use to a removal only if that can be undone, which must not bring back a balancer that was lost.
func (v *view) findBalancer(ctx context.Context) error {
	if v.Goal.Absent && (v.Was == nil || v.Urgent || !v.hasLiveService()) {
		return nil
	}
	var identity cloud.ServiceBalancer
	if v.service != nil {
		identity = identityOf(v.service)
	}
	changed, err := v.lb.Update(ctx, v.provider, identity)
	if changed {
		v.inspection = nil
	}
	if v.Goal.Absent {
		return nil // It must not stand in the way of the close.
	}
	return err
}

func identityOf(service *corev1.Service) cloud.ServiceBalancer {
	identity := balancer.Of(service)
	identity.ControlPlane = true
	return identity
}

func (v *view) ownsService() bool {
	return v.service != nil && (HasOurLabel(v.service) || v.Memory.Service != "" && v.service.UID == v.Memory.Service)
}

func (v *view) ownsName() bool { return v.ownsService() || v.service == nil && v.Memory.OwnsName }

func (v *view) Met() Goal {
	if !v.ownsService() || v.service.DeletionTimestamp != nil {
		return Goal{Absent: true}
	}
	down := v.isDown()
	return Goal{Ranges: v.foundRanges(), Object: v.service.Labels[objectLabel], Down: down, RangesOnly: down}
}

// isDown reports whether our Service has lost its balancer, or has been kept from the API by hand.
func (v *view) isDown() bool {
	lost := v.lb.Address != "" && v.lb.Found == nil && v.unread == nil
	return v.ownsService() && v.hasLiveService() && (lost || !leadsToAPI(v.service))
}

// foundRanges leaves out what the Service lists and our firewall rules keep out, or going back to it would open those.
// While the endpoint is dirty they may only be behind.
func (v *view) foundRanges() []string {
	listed := balancer.Ranges(v.service)
	if v.firewall == nil || cluster.Address(v.service) == "" || v.Dirty {
		return listed
	}
	return v.allowList().Narrow(listed)
}
