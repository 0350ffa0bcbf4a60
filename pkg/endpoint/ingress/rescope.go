package ingress

import (
	"cmp"
	"context"
	"slices"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/balancer"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// rescopeView gives a Rescoped goal to every backend, since any of them may have a router of that name.
type rescopeView struct {
	planner
	request
	routers
	// backends are in the order of their views.
	backends []router.Backend
	// searched is true once the cloud has been asked for the balancers in the memory.
	searched  bool
	searchErr error
}

func (p planner) observeRescoped(
	ctx context.Context, from []router.Backend, found routers, r request,
) (*rescopeView, error) {
	r.Urgent = r.Urgent || r.Goal.Scope == v1alpha1.Internal
	var err error
	// A router that could not be read must not be taken for absent.
	if found.views, err = p.observeEach(ctx, from, r); err != nil && !found.Met().Exists() {
		return nil, err
	}
	return &rescopeView{planner: p, request: r, routers: found, backends: from}, nil
}

// Plan puts a backend that can act ahead of one that waits.
func (v *rescopeView) Plan() (publish.Plan, error) {
	var plan publish.Plan
	for i, observed := range v.views {
		part, err := observed.Plan()
		if err != nil {
			return plan, err
		}
		if v.Goal.Scope != v1alpha1.Internal && len(part.Steps) == 0 {
			plan.Remember(v.Memory.of(v.backends[i]).ForgetClosed)
		}
		if plan.Report.Host == "" {
			plan.Report = part.Report
		}
		if plan.Waiting() && !part.Waiting() {
			plan.Steps, part.Steps = part.Steps, plan.Steps
		}
		plan.Append(part)
	}
	if v.Urgent {
		beforeCommit(&plan)
	}
	if v.Goal.Scope == v1alpha1.Internal {
		v.planGone(&plan)
	} else {
		plan.Remember(func() { v.Memory.public = nil })
	}
	return plan, nil
}

// planGone waits until the cloud no longer has the public balancers that the Services had.
// A Service can go without its balancer, as when someone removes its finalizer.
func (v *rescopeView) planGone(plan *publish.Plan) {
	public, stillPublic := slices.Clone(v.Memory.public), false
	for _, observed := range v.views {
		if _, exists := observed.Met(); !exists {
			continue
		}
		lb, _ := observed.Balancer()
		stillPublic = stillPublic || lb.MayBePublic()
		known := slices.ContainsFunc(public, func(b publicBalancer) bool { return b.Address == lb.Address() })
		if lb.Scope() == v1alpha1.External && lb.Address() != "" && !known {
			_, kind := lb.Asked()
			public = append(public, publicBalancer{
				Name: cluster.BalancerName(lb.Service), Address: lb.Address(), Type: kind,
			})
		}
	}
	public = public[max(0, len(public)-maxPublic):]
	plan.Remember(func() { v.Memory.public = public })
	if stillPublic || len(public) == 0 || !plan.OnlyWaits() {
		return
	}
	switch {
	case !v.searched:
		says := "look for the router's public load balancer in the cloud"
		read := publish.Read(says, v.search).WithID("find-public").AfterCommit()
		plan.Steps = slices.Insert(plan.Steps, 0, read)
	case balancer.Forbidden(v.searchErr):
		plan.Report.Unconfirmed = append(plan.Report.Unconfirmed,
			balancer.NotConfirmed("the removal of the public load balancer", v.searchErr))
	default:
		what := "the public load balancer " + public[0].Address + " to go from the cloud"
		plan.Add(router.Await(what, v.search).WithID("await-public-gone").
			Failing(v.searchErr))
	}
}

// maxPublic bounds the memory while an owner keeps reopening a router and the cloud cannot be read.
const maxPublic = 4

// publicBalancer is enough to find a balancer in the cloud after its Service has gone.
type publicBalancer struct {
	Name    string                `json:"name"`
	Address string                `json:"address"`
	Type    v1alpha1.BalancerType `json:"type,omitempty"`
}

// search forgets the balancers that the cloud no longer has.
func (v *rescopeView) search(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, router.WaitTimeout)
	defer cancel()
	provider, err := v.connect(limited)
	traits := cloud.TraitsOf(v.facts.Platform)
	if err == nil {
		v.Memory.public = slices.DeleteFunc(v.Memory.public, func(b publicBalancer) bool {
			target, failure := provider.FindBalancer(limited, cloud.ServiceBalancer{
				Name: b.Name, Address: b.Address, Annotations: traits.Annotate(nil, v1alpha1.External, b.Type),
			})
			err = cmp.Or(err, failure)
			return target == nil && failure == nil
		})
	}
	if len(v.Memory.public) == 0 {
		v.Memory.public = nil
	}
	// The end of a wait says nothing against the last answer.
	if !v.searched || ctx.Err() == nil {
		v.searched, v.searchErr = true, err
	}
	return nil
}
