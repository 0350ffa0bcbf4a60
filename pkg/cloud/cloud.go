// Package cloud says what the planners need from a cloud. Each cloud implements
// it in a package of its own.
package cloud

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Provider is one cloud, bound to one cluster.
type Provider interface {
	DNS
	// ObserveAPI reads the balancers in front of the cluster's API.
	ObserveAPI(context.Context, APIRequest) (APIBalancers, error)
	// FindBalancer looks up the balancer behind the address in a Service's status. It returns nil if that is gone.
	FindBalancer(context.Context, ServiceBalancer) (*Target, error)
}

// APICloser is a Provider that can close the API from memory alone.
type APICloser interface {
	// CloseAPI deletes the public balancer that APIRequest.Memory names, and reads nothing first.
	// It reports whether it called the cloud.
	CloseAPI(ctx context.Context, memory json.RawMessage) (sent bool, err error)
}

// Connector returns the cluster's Provider.
// It fails if the platform is not supported or the credentials cannot be read.
type Connector func(context.Context) (Provider, error)

// Zone is one of the cluster's two DNS zones.
type Zone string

// The zones that a cluster can have.
const (
	PublicZone  Zone = "public"
	PrivateZone Zone = "private"
)

// ZonesOf lists the zones in the cluster's configuration, as DNS.Zones does.
func ZonesOf(facts cluster.Facts) []Zone {
	var zones []Zone
	if facts.DNS.PrivateZone != nil && !facts.SelfHostedDNS {
		zones = append(zones, PrivateZone)
	}
	if facts.DNS.PublicZone != nil && !facts.SelfHostedDNS {
		zones = append(zones, PublicZone)
	}
	return zones
}

// DNS reads and writes address records by exact name.
type DNS interface {
	// Zones lists the zones that the cluster has in this cloud, the private one first.
	Zones() []Zone
	// Lookup reads the address records of a name.
	Lookup(ctx context.Context, zone Zone, name string) (Record, error)
}

// Record is the address records of one name in one zone, which may be none. Writing updates it.
type Record interface {
	// Address is where the name leads, normalised, or "" if there is no record.
	Address() string
	// LeadsTo reports whether Point would change nothing.
	LeadsTo(Target) bool
	// Point makes the name lead to the target, without a moment in which it leads nowhere.
	Point(context.Context, Target) error
	// Remove deletes the records.
	Remove(context.Context) error
}

// Target is a load balancer, as a DNS record needs it.
type Target struct {
	// Address is a normalised host name, or an IP address.
	Address string `json:"address"`
	// AliasZone is the balancer's own hosted zone, on a cloud that has alias records.
	AliasZone string `json:"aliasZone,omitempty"`
	// DualStack balancers answer on IPv6 too.
	DualStack bool `json:"dualStack,omitempty"`
}

// NormalizeHost puts a host name in the form in which names are compared.
func NormalizeHost(host string) string {
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

// ServiceBalancer identifies the balancer that the cloud controller made for a Service.
type ServiceBalancer struct {
	// Name is the cloud controller's name for it.
	Name string
	// Address is the host name or IP address in the Service's status.
	Address string
	// Annotations are the Service's, which decide the kind of balancer.
	Annotations map[string]string
	// Ports are those on which it listens.
	Ports []int32
	// ControlPlane is true if only the masters answer behind it.
	ControlPlane bool
}

// UrgentTimeout is how long an emergency close waits for a read that it can do without.
const UrgentTimeout = time.Second

// APIRequest is the context in which the API's balancers are observed.
type APIRequest struct {
	// Memory is the provider's own part of the ledger. See publish.Request.
	Memory *json.RawMessage
	// Urgent observations go without whatever closing can do without.
	Urgent bool
	// Dirty says that changes were sent lately, and may still be under way.
	Dirty bool
	// Lockdown allows deletion protection to be lifted, and says that CloseAPI may have run.
	Lockdown bool
	// AllowList is nil unless the API is to be public for some only. See RestrictableBalancers.
	AllowList *APIAllowList
	// FindAllowList asks to search for rules of ours although Memory knows of none, as when the ledger was lost.
	FindAllowList bool
}

// APIBalancers is the observed state of the API's internal and public balancers.
// Its methods do no I/O, and the steps that they plan update it.
type APIBalancers interface {
	// Internal is the installer's internal balancer.
	Internal() Target
	// Public is the public balancer, or nil if there is none.
	Public() *Target
	// Complete reports whether the public balancer exists and forwards to the control plane.
	Complete() bool
	// Remember keeps what it would take to rebuild the public balancer. InService
	// says that the API's name leads to it, so it is the one worth rebuilding.
	Remember(inService bool)
	// PlanOpen adds the steps that build or complete the public balancer.
	PlanOpen(*publish.Plan) error
	// PlanServing adds the steps and waits that remain before the API's name may be moved to the public balancer.
	PlanServing(*publish.Plan)
	// PlanClose adds the steps that remove the public balancer.
	PlanClose(*publish.Plan) error
	// MachineEntry is how control plane Machines list the public balancer, or nil if they do not.
	MachineEntry() *MachineEntry
}

// PlanUnconfirmed says in status that the health of a balancer's members is not confirmed, if there is a fix for that.
// Health is not read at rest, so it is read again only if it has not been tried since a restart or new credentials.
func PlanUnconfirmed(plan *publish.Plan, fix string, tried bool, members string, read func(context.Context) error) {
	if fix == "" {
		return
	}
	plan.Report.Unconfirmed = append(plan.Report.Unconfirmed, "the load balancer's health is not confirmed: "+fix)
	if !tried {
		plan.Add(publish.Read("read the health of the "+members+" again", func(ctx context.Context) error {
			_ = read(ctx) // It stays unconfirmed.
			return nil
		}).WithID("reread-health"))
	}
}

// ProtectedBalancers are APIBalancers on a cloud that has deletion protection.
type ProtectedBalancers interface {
	// PlanProtection adds the step that ends an opening, if a Lockdown has lifted the protection.
	PlanProtection(*publish.Plan)
}

// MachineEntry is an element of a list in a Machine's provider spec.
type MachineEntry struct {
	// List is the field's name, as in "loadBalancers".
	List string
	// Name identifies the element: it is that string, or an object of that name.
	Name string
	// Value is the element to add.
	Value json.RawMessage
	// Outlives is true if what the element names stays when the API is closed, so that it need not be taken out.
	Outlives bool
}
