package admin

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Memory says what is ours, when a Service or its label is gone and cannot.
type Memory struct {
	OwnsName bool      `json:"ownsName,omitempty"`
	Service  types.UID `json:"service,omitempty"`
}

type planner struct {
	client  client.Client
	facts   cluster.Facts
	connect cloud.Connector
}

// New returns the planner of admin endpoints.
func New(c client.Client, facts cluster.Facts, connect cloud.Connector) publish.Family {
	return publish.NewFamily[Goal, Memory](planner{client: c, facts: facts, connect: connect})
}

type view struct {
	planner
	publish.Request[Goal, Memory]
	provider cloud.Provider
	host     string

	service *corev1.Service
	// records are in the order of the provider's zones.
	records []cloud.Record
	sync    cluster.Sync
	// balancer is the cloud's answer, at soughtAt, for the address sought.
	balancer *cloud.Target
	sought   string
	soughtAt time.Time

	// created and unconfirmed say what this view has asked of the cloud controller.
	created, unconfirmed bool
	successor            successorState
}

type successorState int

const (
	successorUnknown successorState = iota
	successorComing
	successorNoObstacle
)

func (p planner) Observe(ctx context.Context, request publish.Request[Goal, Memory]) (publish.View[Goal], error) {
	provider, err := p.connect(ctx)
	if err != nil {
		return nil, err
	}
	v := &view{planner: p, Request: request, provider: provider, host: request.Name + "." + p.facts.Domain}
	var reads errgroup.Group
	reads.Go(func() error { return v.refresh(ctx) })
	reads.Go(func() (err error) { v.records, err = v.lookup(ctx, v.host); return err })
	if request.Goal.Successor != "" {
		reads.Go(func() error { return v.readSuccessor(ctx, successorUnknown) })
	}
	return v, reads.Wait()
}

func (v *view) lookup(ctx context.Context, host string) ([]cloud.Record, error) {
	zones := v.provider.Zones()
	records := make([]cloud.Record, len(zones))
	var reads errgroup.Group
	for i, zone := range zones {
		reads.Go(func() (err error) { records[i], err = v.provider.Lookup(ctx, zone, host); return err })
	}
	return records, reads.Wait()
}

// refresh reads the Service, the cloud controller's word on it, and its balancer.
func (v *view) refresh(ctx context.Context) error {
	service, err := v.findService(ctx, v.Name)
	if err != nil {
		return err
	}
	if v.service = service; service == nil || v.Goal.Absent {
		return nil
	}
	sync, err := cluster.LastSync(ctx, v.client, service)
	if err != nil {
		return err
	}
	v.unconfirmed = v.unconfirmed && sync.Version == v.sync.Version
	v.sync = sync
	return v.seekBalancer(ctx)
}

func (v *view) findService(ctx context.Context, name string) (*corev1.Service, error) {
	service, err := cluster.Find[corev1.Service](ctx, v.client, Namespace, name)
	if err != nil {
		return nil, fmt.Errorf("read the Service %s/%s: %w", Namespace, name, err)
	}
	return service, nil
}

// seekBalancer asks the cloud once for each address, and once a second while it knows nothing of it.
func (v *view) seekBalancer(ctx context.Context) error {
	address := cluster.Address(v.service)
	if address == v.sought && (v.balancer != nil || time.Since(v.soughtAt) < time.Second) {
		return nil
	}
	var found *cloud.Target
	if address != "" {
		var err error
		found, err = v.provider.FindBalancer(ctx, cloud.ServiceBalancer{Name: cluster.BalancerName(v.service), Address: address, Annotations: v.service.Annotations})
		if err != nil {
			return err
		}
	}
	v.balancer, v.sought, v.soughtAt = found, address, time.Now()
	return nil
}

// readSuccessor finds out whether the name that replaces this one is published.
func (v *view) readSuccessor(ctx context.Context, ifMissing successorState) error {
	service, err := v.findService(ctx, v.Goal.Successor)
	if err != nil {
		return err
	}
	if service == nil {
		v.successor = ifMissing
		return nil
	}
	v.successor = successorComing
	address := cluster.Address(service)
	if address == "" {
		return nil
	}
	records, err := v.lookup(ctx, v.Goal.Successor+"."+v.facts.Domain)
	if err != nil {
		return err
	}
	for _, record := range records {
		if record.Address() != address {
			return nil
		}
	}
	v.successor = successorNoObstacle
	return nil
}

func (v *view) ownsService() bool {
	return v.service != nil && (HasOurLabel(v.service) || v.Memory.Service != "" && v.service.UID == v.Memory.Service)
}

func (v *view) ownsName() bool { return v.ownsService() || v.service == nil && v.Memory.OwnsName }

func (v *view) Met() Goal {
	if !v.ownsService() || v.service.DeletionTimestamp != nil {
		return Goal{Absent: true}
	}
	return Goal{Ranges: v.service.Spec.LoadBalancerSourceRanges, Object: v.service.Labels[objectLabel]}
}
