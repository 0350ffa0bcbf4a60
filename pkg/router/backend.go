package router

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Backend is one ingress controller. Only List and Observe do I/O.
type Backend interface {
	// Controller is the value of the field controller that picks it.
	Controller() v1alpha1.Controller
	// Unavailable says why it cannot have a router of that name on this cluster. It is nil if it can.
	Unavailable(name string, facts cluster.Facts) error
	// Refusal says what it cannot do of a Published goal.
	Refusal(name string, goal Goal, facts cluster.Facts) error
	// Ports is how many its balancers listen on. Each counts against the cloud's quota of rules.
	Ports() int
	// Triggers are what it reads beside the Services and Deployments in Namespace.
	Triggers(onOpenShift bool) []cluster.Trigger
	// NewMemory returns an empty memory, and the key under which the ledger keeps it.
	NewMemory() (key string, memory Memory)
	// List names the routers that a Rescoped goal applies to. It may return some along with an error.
	List(context.Context, client.Reader, cluster.Facts) ([]Listed, error)
	// Observe reads one router, which need not exist.
	Observe(context.Context, Request) (View, error)
}

// Request asks a Backend to observe one router on behalf of one goal. See publish.Request.
type Request struct {
	Client  client.Client
	Facts   cluster.Facts
	Connect cloud.Connector

	Name   string
	Goal   Goal
	Was    *Goal
	Urgent bool
	// Memory is from the Backend's own NewMemory.
	Memory Memory
	// OthersRanges is where a plan notes someone else's allow-list that goes with a Service which it replaces.
	// Later goals have that list, unless they have their own.
	OthersRanges *[]string
}

// Memory points to a struct that the ledger keeps, as JSON, for one router.
type Memory interface {
	// ForgetClosed drops what it would take to reopen a router that a Rescoped goal has closed.
	ForgetClosed()
}

// View is one Backend's router as observed, bound to a goal. Its methods do no I/O.
type View interface {
	// Plan works out what remains.
	Plan() (publish.Plan, error)
	// Met describes the router as it is, and reports false if there is none.
	Met() (Goal, bool)
	// Balancer also names the wildcard record that is to be checked in the cloud, if any.
	Balancer() (balancer *Balancer, wildcard string)
}

// Listed is a router that a backend has found.
type Listed struct {
	Name string
	// Foreign is true if it is someone else's, so that no goal but Rescoped would change it.
	Foreign bool
}

// RefuseOpenShiftsDefault is Unavailable for every controller but OpenShift's own.
func RefuseOpenShiftsDefault(controller, name string, facts cluster.Facts) error {
	if !facts.OpenShift || name != normalize.DefaultRouter {
		return nil
	}
	return publish.Refusef("the default ingress of an OpenShift cluster is OpenShift's router: "+
		"give %s an ingress of its own, with another dnsName", controller)
}
