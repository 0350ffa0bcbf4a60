package cloud

import (
	"context"

	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Inspector is a Provider that can tell what a Service's balancer really does.
type Inspector interface {
	// InspectBalancer is FindBalancer for a caller that will ask for more. It returns nil if the balancer is gone.
	InspectBalancer(context.Context, ServiceBalancer) (Balancer, error)
}

// Balancer is the load balancer of a Service.
type Balancer interface {
	Target() Target
	// Sources reads whom its security groups or firewall rules let in.
	Sources(context.Context) (Sources, error)
	// Healthy reads whether it has a target to send connections to.
	Healthy(context.Context) (bool, error)
}

// Sources is who may connect to a Service's balancer.
type Sources struct {
	// Listed holds, for each port, the ranges of the rules that follow the Service's allow-list.
	// It is empty if the balancer's owner keeps all of its rules by hand.
	Listed [][]string
	// Others holds the ranges that other rules let in as well, by a phrase that names the rule.
	Others map[string][]string
}

// TrackedRecord is a Record whose changes take time to reach every name server.
type TrackedRecord interface {
	Record
	// LastChange identifies the latest change made through this value, or is "" if there was none.
	LastChange() string
	// Propagated reads whether a change to the record has reached every name server.
	Propagated(ctx context.Context, change string) (bool, error)
}

// FirewallProvider is a Provider on which the cloud controller's rules
// cannot keep anyone from the API's port, so that we need rules of our own.
type FirewallProvider interface {
	ObserveFirewall(context.Context, FirewallRequest) (Firewall, error)
}

// FirewallRequest is the context in which an admin endpoint's rules are observed.
type FirewallRequest struct {
	// Name is the endpoint's DNS label.
	Name   string
	Memory *FirewallMemory
	// Dirty says that changes were sent lately, and may still be under way.
	Dirty bool
}

// FirewallMemory is what a Firewall keeps in the ledger.
type FirewallMemory struct {
	// Operation is a change that the cloud has accepted and not finished.
	Operation string `json:"operation,omitempty"`
	// Failure is why the last operation had no effect.
	Failure string `json:"failure,omitempty"`
}

// Firewall is the observed rules of the cluster's network.
// Its methods do no I/O, and the steps that they plan update it.
type Firewall interface {
	// Sources is who may connect to a balancer. It fails if the rules may not be read.
	Sources(ServiceBalancer) (Sources, error)
	// Refresh reads the rules again.
	Refresh(context.Context) error
	// PlanRestrict adds the steps that let only the ranges reach the API's port at an address,
	// which is "" until it is known.
	PlanRestrict(plan *publish.Plan, address string, ranges []string)
	// PlanRemove adds the steps that delete our rules.
	PlanRemove(*publish.Plan)
	// Forbidden is why PlanRestrict has given up, or nil.
	Forbidden() error
}
