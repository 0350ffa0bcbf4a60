package ingress

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/balancer"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// reading is the cloud's answer for one address.
type reading struct {
	address string
	at      time.Time
	// err is why there is no answer. Nothing else is set then.
	err error

	gone      bool
	allowList balancer.AllowList
	health    balancer.Health
	// staleZones are those in which the wildcard leads elsewhere, and recordsErr says why they may not be read.
	staleZones []string
	recordsErr error
}

func (v *view) read(ctx context.Context, lb *router.Balancer, wildcard string) {
	limited, cancel := context.WithTimeout(ctx, router.WaitTimeout)
	defer cancel()
	r := reading{address: lb.Address(), at: time.Now()}
	if err := v.readInto(limited, &r, lb, wildcard); err != nil {
		if v.reading != nil && v.reading.address == r.address && ctx.Err() != nil {
			return // The wait has ended, which says nothing against the last answer.
		}
		r = reading{address: r.address, at: r.at, err: err}
	}
	v.reading = &r
}

func (v *view) readInto(ctx context.Context, r *reading, lb *router.Balancer, wildcard string) error {
	provider, err := v.connect(ctx)
	if err != nil {
		return err
	}
	found, err := balancer.Find(ctx, provider, balancer.Of(lb.Service))
	r.gone = found == nil
	if r.gone {
		return err
	}
	var reads errgroup.Group
	readRanges := func() (err error) { r.allowList, err = balancer.NewAllowList(found.Sources(ctx)); return err }
	restricted := len(lb.Ranges()) > 0
	if restricted {
		reads.Go(readRanges)
	}
	// A new balancer is polled for minutes, and the rest does not matter until it has a healthy target.
	if v.confirmed.Healthy != r.address {
		if r.health, err = balancer.ReadHealth(ctx, found); err != nil || !r.health.Serves() {
			return cmp.Or(reads.Wait(), err)
		}
	}
	if !restricted {
		reads.Go(readRanges)
	}
	if wildcard != "" {
		reads.Go(func() error { return r.readRecords(ctx, provider, v.zonesToRead(provider, lb), wildcard) })
	}
	return reads.Wait()
}

// zonesToRead is all of them until the router is confirmed. From then on it is the one that its clients use.
func (v *view) zonesToRead(dns cloud.DNS, lb *router.Balancer) []cloud.Zone {
	switch zones := dns.Zones(); {
	case len(zones) < 2 || v.confirmed.Live != stateOf(lb):
		return zones
	case lb.Scope() == v1alpha1.Internal:
		return []cloud.Zone{cloud.PrivateZone}
	}
	return []cloud.Zone{cloud.PublicZone}
}

func (r *reading) readRecords(ctx context.Context, dns cloud.DNS, zones []cloud.Zone, wildcard string) error {
	for _, zone := range zones {
		switch record, err := dns.Lookup(ctx, zone, wildcard); {
		case balancer.Forbidden(err):
			r.recordsErr = err
		case err != nil:
			return err
		case record.Address() != r.address:
			r.staleZones = append(r.staleZones, string(zone))
		}
	}
	return nil
}
