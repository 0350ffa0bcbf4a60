package gcp

import (
	"context"
	"path"
	"slices"

	"google.golang.org/api/compute/v1"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// serving is what is known of the masters behind the public rule.
type serving struct {
	// inService is true if the API's name led to the rule when it was observed, or is not ours to move.
	inService  bool
	healthRead bool
	// serves is true if a master is healthy, or if that cannot be known.
	serves bool
}

// PlanServing waits for a healthy master. A rule that is in service, with no change under way, costs no reads.
func (a *apiBalancers) PlanServing(plan *publish.Plan) {
	wait := publish.Pending("a master to be healthy behind the public forwarding rule").
		WithID("await-target").AfterCommit()
	switch {
	case !a.Complete():
		plan.Add(wait)
	case a.inService && !a.dirty:
	case !a.healthRead:
		plan.Add(publish.Read("read the health of the masters", a.readHealth).WithID("read-health"))
	case !a.serves:
		plan.Add(wait)
	}
}

func (a *apiBalancers) readHealth(ctx context.Context) error {
	defer a.save()
	a.healthTried.Store(true)
	f, healthy := a.installed(), ""
	members, err := f.readMembers(ctx)
	if err == nil && members.checked {
		healthy, err = members.firstHealthy(ctx)
	}
	switch {
	case cloud.Is(err, cloud.Denied):
		a.serves, a.memory.Unconfirmed = true, cloud.FixOf(err)
	case err != nil:
		return err
	case !members.checked:
		// GCP then forwards to every instance, and calls none healthy.
		a.serves, a.memory.Unconfirmed = true, "add a health check to "+f.name
	case healthy != "":
		a.serves, a.memory.Unconfirmed = true, ""
	}
	a.healthRead = true
	return nil
}

// members are the instances of a target pool, or the instance groups of a backend service.
type members struct {
	links []string
	// checked is true if they have a health check.
	checked bool
	health  healthReader
}

type healthReader func(ctx context.Context, link string) ([]*compute.HealthStatus, error)

// firstHealthy returns the link of a healthy member, or "".
func (m members) firstHealthy(ctx context.Context) (string, error) {
	for _, link := range m.links {
		statuses, err := m.health(ctx, link)
		// A pool goes on listing a master that was deleted or stopped.
		if err != nil && !cloud.Is(err, cloud.NotFound) && !cloud.HasCode(err, "resourceNotReady") {
			return "", err
		}
		if slices.ContainsFunc(statuses, func(status *compute.HealthStatus) bool { return status.HealthState == "HEALTHY" }) {
			return link, nil
		}
	}
	return "", nil
}

// Neither getHealth has a permission of its own.
const (
	readPool    = "compute.targetPools.get"
	readService = "compute.backendServices.get"
)

func poolHealth(pools *compute.TargetPoolsService, project, region, name string) healthReader {
	return func(ctx context.Context, link string) ([]*compute.HealthStatus, error) {
		return call(ctx, readPool, func(ctx context.Context) ([]*compute.HealthStatus, error) {
			reply, err := pools.GetHealth(project, region, name, &compute.InstanceReference{Instance: link}).Context(ctx).Do()
			if err != nil {
				return nil, err
			}
			return reply.HealthStatus, nil
		})
	}
}

// proxyService reads the backend service behind a target TCP proxy.
func proxyService(ctx context.Context, s *compute.Service, project, name string) (*compute.BackendService, error) {
	proxy, err := call(ctx, "compute.targetTcpProxies.get", func(ctx context.Context) (*compute.TargetTcpProxy, error) {
		return s.TargetTcpProxies.Get(project, name).Context(ctx).Do()
	})
	if err != nil {
		return nil, err
	}
	return call(ctx, readService, func(ctx context.Context) (*compute.BackendService, error) {
		return s.BackendServices.Get(project, path.Base(proxy.Service)).Context(ctx).Do()
	})
}

func backendMembers(ctx context.Context, services *compute.BackendServicesService, project, name string) (members, error) {
	service, err := call(ctx, readService, func(ctx context.Context) (*compute.BackendService, error) {
		return services.Get(project, name).Context(ctx).Do()
	})
	if err != nil {
		return members{}, err
	}
	found := members{checked: len(service.HealthChecks) > 0}
	for _, backend := range service.Backends {
		found.links = append(found.links, backend.Group)
	}
	found.health = func(ctx context.Context, link string) ([]*compute.HealthStatus, error) {
		return call(ctx, readService, func(ctx context.Context) ([]*compute.HealthStatus, error) {
			group := &compute.ResourceGroupReference{Group: link}
			reply, err := services.GetHealth(project, service.Name, group).Context(ctx).Do()
			if err != nil {
				return nil, err
			}
			return reply.HealthStatus, nil
		})
	}
	return found, nil
}
