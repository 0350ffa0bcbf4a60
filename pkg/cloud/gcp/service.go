package gcp

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
)

// serviceBalancer is the regional forwarding rule that the cloud controller makes for a Service of either scope.
type serviceBalancer struct {
	provider *provider
	service  cloud.ServiceBalancer
	rule     *compute.ForwardingRule
	// healthyAt is when a master was seen healthy while the rule was being read. It answers one question.
	healthyAt time.Time
}

// poolMember is one instance of a target pool.
type poolMember struct {
	pool string
	members
}

// healthLasts is how long a read of health made with the rule's stands for a new one.
const healthLasts = time.Second

func (p *provider) FindBalancer(ctx context.Context, service cloud.ServiceBalancer) (*cloud.Target, error) {
	found, err := p.InspectBalancer(ctx, service)
	if found == nil {
		return nil, err
	}
	return new(found.Target()), nil
}

func (p *provider) InspectBalancer(ctx context.Context, service cloud.ServiceBalancer) (cloud.Balancer, error) {
	// The pool has the rule's name, so a master that is known to be in it can be asked about at once.
	var healthyAt time.Time
	var early sync.WaitGroup
	if last := p.lastHealthy.Load(); last != nil && last.pool == service.Name && service.ControlPlane {
		early.Go(func() {
			// Any other answer is left to the full read.
			if link, _ := last.firstHealthy(ctx); link != "" {
				healthyAt = time.Now()
			} else {
				p.lastHealthy.Store(nil)
			}
		})
	}
	rule, err := p.regional.findRule(ctx, service.Name)
	early.Wait()
	if rule == nil || rule.IPAddress != service.Address {
		return nil, err
	}
	return &serviceBalancer{provider: p, service: service, rule: rule, healthyAt: healthyAt}, nil
}

func (b *serviceBalancer) Target() cloud.Target { return cloud.Target{Address: b.rule.IPAddress} }

func (b *serviceBalancer) Sources(ctx context.Context) (cloud.Sources, error) {
	rules, err := b.provider.readFirewall(ctx)
	return rules.sources(b.service, ""), err
}

// Healthy asks only about masters. GCP answers for one instance at a time, which is too
// many calls for a pool of workers; and a pool with no healthy instance sends to all of them.
func (b *serviceBalancer) Healthy(ctx context.Context) (bool, error) {
	if !b.service.ControlPlane || b.rule.Target == "" {
		return true, nil
	}
	name, justSeen := path.Base(b.rule.Target), time.Since(b.healthyAt) < healthLasts
	if b.healthyAt = (time.Time{}); justSeen && name == b.service.Name {
		return true, nil
	}
	pool, err := b.provider.regional.getMembers(ctx, name)
	if cloud.Is(err, cloud.NotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	pool.links = mastersAmong(pool.links)
	link, err := pool.firstHealthy(ctx)
	if link != "" {
		pool.links = []string{link}
		b.provider.lastHealthy.Store(&poolMember{pool: name, members: pool})
	}
	return link != "", err
}

// mastersAmong goes by the installer's names, and returns all instances if none has such a name.
func mastersAmong(instances []string) []string {
	masters := slices.DeleteFunc(slices.Clone(instances), func(link string) bool {
		return !strings.Contains(path.Base(link), "-master-")
	})
	if len(masters) == 0 {
		return instances
	}
	return masters
}
