package inprocess

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cloud/platforms"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/endpoint"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	"github.com/cloud-ingress/apiserver/registry"
	"github.com/cloud-ingress/apiserver/registry/commit"
)

// The server's defaults.
const (
	Budget = 25 * time.Second
	Resync = time.Minute
)

// Replica is one server, from its REST storage down.
type Replica struct {
	Registry *registry.Registry
	// StopRepair ends the replica's background work.
	StopRepair context.CancelFunc
	// DeliverHeld lets the replica's writes to the cluster that met sim.Hang arrive after all.
	DeliverHeld func() []error

	cluster *Cluster
	process *process
}

// StartReplica adds a server, which repairs too, and makes it the one that the Cluster's requests go to.
func (c *Cluster) StartReplica() *Replica {
	c.T.Helper()
	wire, p := c.World.Cluster.Through(c.HostCalls), &process{inFlight: map[*context.CancelFunc]bool{}}
	host := hostLink{wire, p}
	facts := cluster.FromOpenShift(host)
	if c.options.Facts != nil {
		facts = cluster.Fixed(c.options.Facts(c.Cloud.Installation()))
	}
	config := commit.Config{
		Client: host, Facts: facts, Authorizer: c.options.Authorizer, Events: &c.events,
		Connections: &cloud.Connections{Client: host, Namespace: v1alpha1.DefaultNamespace, Platforms: platforms.All(), Transport: cloudLink{sim.Transport(c.Cloud), p}},
		Lock:        publish.NewLock(host, client.ObjectKey{Namespace: v1alpha1.DefaultNamespace, Name: "write"}, string(uuid.NewUUID())),
		Budget:      Budget, Namespace: v1alpha1.DefaultNamespace,
	}
	if c.options.Configure != nil {
		c.options.Configure(&config)
	}
	served, err := registry.New(config, c.options.RequiredCIDRs)
	if err != nil {
		c.T.Fatalf("start a replica: %v", err)
	}
	c.Replica = &Replica{Registry: served, StopRepair: func() {}, DeliverHeld: wire.DeliverHeld, cluster: c, process: p}
	if !c.options.NoRepair {
		c.StartRepair()
	}
	return c.Replica
}

// StartRepair begins the background work anew, after StopRepair or with Options.NoRepair.
func (r *Replica) StartRepair() {
	c := r.cluster
	ctx, stop := context.WithCancel(c.ctx)
	r.StopRepair = stop
	repairer := publish.NewRepairer(r.Registry.Engine, cmp.Or(c.options.Resync, Resync))
	c.running.Go(func() { repairer.Run(ctx) })
	c.running.Go(func() { endpoint.Watch(ctx, c.World.Cluster, c.options.Facts == nil, repairer.Enqueue) })
}

// Events lists the server's Events so far, each as "<reason>: <message>".
func (c *Cluster) Events() []string {
	c.events.mu.Lock()
	defer c.events.mu.Unlock()
	return slices.Clone(c.events.list)
}

type events struct {
	mu   sync.Mutex
	list []string
}

func (e *events) Event(_ runtime.Object, _, reason, message string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.list = append(e.list, fmt.Sprintf("%s: %s", reason, message))
}
