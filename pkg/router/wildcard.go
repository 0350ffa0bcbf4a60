package router

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/cloud-ingress/apiserver/pkg/balancer"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Wildcard is a router's records in the cluster's zones, for a backend whose controller writes none.
type Wildcard struct {
	Connect cloud.Connector
	Facts   cluster.Facts
	// A record carries no mark, so these two point into the backend's memory. Domains are those whose
	// wildcard we have written, or were about to. Addresses are where those records may lead.
	Domains, Addresses *[]string

	provider cloud.Provider
	// records is nil until they are read.
	records map[string]balancer.Records
	finder  balancer.Finder
}

// Claimed reports whether the domain's records are ours.
func (w *Wildcard) Claimed(domain string) bool { return slices.Contains(*w.Domains, domain) }

// Forget gives up every claim. It belongs in a plan's note.
func (w *Wildcard) Forget() { *w.Domains, *w.Addresses = nil, nil }

// toRead are the domains remembered and those given, as far as the cluster's zones can hold them.
func (w *Wildcard) toRead(given ...string) []string {
	all := slices.DeleteFunc(slices.Concat(*w.Domains, given), func(domain string) bool {
		return !InClusterDNS(w.Facts, domain)
	})
	slices.Sort(all)
	return slices.Compact(all)
}

// PlanRead adds the reading of the records, and reports false if that is not needed.
func (w *Wildcard) PlanRead(plan *publish.Plan, given ...string) bool {
	return w.planRead(plan, given, func(error) bool { return false })
}

// PlanReadIfAllowed is PlanRead for records that someone else writes.
// Those that the server may not read are taken for absent.
func (w *Wildcard) PlanReadIfAllowed(plan *publish.Plan, given ...string) {
	w.planRead(plan, given, balancer.Forbidden)
}

func (w *Wildcard) planRead(plan *publish.Plan, given []string, excused func(error) bool) bool {
	domains := w.toRead(given...)
	if w.records != nil || len(domains) == 0 {
		return false
	}
	plan.Add(publish.Read("read the router's DNS records", func(ctx context.Context) error {
		records := map[string]balancer.Records{}
		if err := w.readInto(ctx, records, domains); err != nil && !excused(err) {
			return err
		}
		w.records = records
		return nil
	}).WithID("read-records"))
	return true
}

func (w *Wildcard) readInto(ctx context.Context, records map[string]balancer.Records, domains []string) (err error) {
	if w.provider, err = w.Connect(ctx); err != nil {
		return err
	}
	for _, domain := range domains {
		if records[domain], err = balancer.ReadRecords(ctx, w.provider, "*."+domain); err != nil {
			return err
		}
	}
	return nil
}

// Refusal turns down a domain that is new to us, and whose records were read and lead elsewhere than to the address.
func (w *Wildcard) Refusal(domain, address string) error {
	if w.Claimed(domain) {
		return nil
	}
	return w.records[domain].Refusal(address)
}

// Plan points the domain at a Service's balancer, and then removes the records of former domains.
// While service is nil the balancer is not ready, and the steps are only announced.
func (w *Wildcard) Plan(plan *publish.Plan, domain, former string, service *corev1.Service) {
	if w.PlanRead(plan, domain, former) {
		return
	}
	address, managed := cluster.Address(service), len(w.records[domain]) > 0
	if managed && service != nil && !w.planFind(plan, service) {
		return
	}
	var found cloud.Balancer
	if service != nil {
		found = w.finder.Found
	}
	for _, record := range w.records[domain].Stale(found) {
		// Without the balancer it is not known whether an existing record will change.
		if found != nil || record.Address() == "" {
			plan.Add(record.PointStep(found, nil).AfterCommit())
		}
	}
	w.planRemove(plan, domain, address)
	done := len(plan.Steps) == 0
	plan.Remember(func() {
		if done {
			w.Forget()
		}
		if managed && address != "" {
			*w.Addresses = balancer.WithAddress(*w.Addresses, address)
			if !w.Claimed(domain) {
				*w.Domains = append(*w.Domains, domain)
			}
		}
	})
}

// planFind finds the balancer in the cloud, and reports whether that is done.
func (w *Wildcard) planFind(plan *publish.Plan, service *corev1.Service) bool {
	find := func(ctx context.Context) error {
		_, err := w.finder.Update(ctx, w.provider, balancer.Of(service))
		return err
	}
	switch address := cluster.Address(service); {
	case w.finder.Address != address:
		plan.Add(publish.Read("find the load balancer "+address, find).WithID("find-balancer"))
	case w.finder.Found == nil:
		plan.Add(Await("the cloud to list the load balancer "+address, find).WithID("await-cloud"))
	default:
		return true
	}
	return false
}

// planRemove removes the records of every domain but one.
func (w *Wildcard) planRemove(plan *publish.Plan, keep, address string) {
	for _, domain := range slices.Sorted(maps.Keys(w.records)) {
		if domain != keep {
			w.records[domain].PlanRemove(plan, balancer.WithAddress(*w.Addresses, address), publish.AfterCommit)
		}
	}
}

// PlanRemoved removes the records of the domain, which may be "", and of those that are claimed.
func (w *Wildcard) PlanRemoved(plan *publish.Plan, domain, address string) {
	if w.PlanRead(plan, domain) {
		return
	}
	w.planRemove(plan, "", address)
	if len(plan.Steps) == 0 {
		plan.Remember(w.Forget)
	}
}
