// Package ingress plans the routers that a PublishingStrategy lists, on whichever controller each asks for.
package ingress

import (
	"cmp"
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// Family is the first part of a router's key.
const Family = "ingress"

type planner struct {
	client  client.Client
	facts   cluster.Facts
	connect cloud.Connector
}

type request = publish.Request[router.Goal, memory]

// Observe reads the name on every backend that could serve it. Those that the goal does not ask for must give it up.
func (p planner) Observe(ctx context.Context, r request) (publish.View[router.Goal], error) {
	candidates := available(r.Name, p.facts, r.Goal.Controller)
	found := routers{absent: router.Goal{Intent: router.Removed}}
	if p.facts.OpenShift && r.Name == normalize.DefaultRouter {
		found.absent.Intent = router.HandedBack
	}
	if r.Goal.Intent == router.Rescoped {
		return p.observeRescoped(ctx, candidates, found, r)
	}
	// Only a Lockdown asks for this. The router's allow-list is still kept, since nothing else can restrict it.
	hasScopes := cloud.TraitsOf(p.facts.Platform).HasScopes()
	unclosable := r.Goal.Intent == router.Published && r.Goal.Scope == v1alpha1.Internal && !hasScopes
	if unclosable {
		r.Goal.Intent, r.Goal.Scope = router.AsFound, v1alpha1.External
	}
	r.Goal.Keeps, r.Memory.public = r.Goal.Keeps.Without(r.Memory.dropped), nil
	asked := r.Goal
	r.Goal = r.Memory.others.restore(asked)
	if r.Goal.Intent != router.Published {
		r.Memory.cloud = confirmed{}
	}
	found.views = make([]router.View, 1, len(candidates))
	v := &view{
		planner: p, request: r, asked: asked, routers: found,
		backend: candidates[0], confirmed: &r.Memory.cloud, unclosable: unclosable,
	}
	// Returning to a router as it was found removes nothing: a write changes controllers only after its commit.
	if err := v.observeWanted(ctx); err != nil || r.Goal.Intent == router.AsFound {
		return v, err
	}
	r.Goal = router.Goal{Intent: router.Removed}
	leaving, err := p.observeEach(ctx, candidates[1:], r)
	v.views = append(v.views, leaving...)
	if err != nil && !r.Urgent {
		return v, err
	}
	return v, v.observeOthers(ctx)
}

func (p planner) observe(ctx context.Context, backend router.Backend, r request) (router.View, error) {
	memory := r.Memory.of(backend)
	if r.NewLockdown {
		memory.ForgetClosed() // An earlier Lockdown may have left a router that was never reopened.
	}
	return backend.Observe(ctx, router.Request{
		Client: p.client, Facts: p.facts, Connect: p.connect,
		Name: r.Name, Goal: r.Goal, Was: r.Was, Urgent: r.Urgent, Memory: memory, OthersRanges: &r.Memory.others.Ranges,
	})
}

// observeEach returns a view for every backend, and the first error.
func (p planner) observeEach(ctx context.Context, from []router.Backend, r request) (views []router.View, err error) {
	for _, backend := range from {
		observed, failure := p.observe(ctx, backend, r)
		if failure != nil {
			observed, err = unreadable{failure}, cmp.Or(err, failure)
		}
		views = append(views, observed)
	}
	return views, err
}

// unreadable is a backend that could not be observed, which must not keep another from closing.
type unreadable struct{ err error }

const unreadableID = "read-backend"

func (unreadable) Met() (router.Goal, bool)             { return router.Goal{}, false }
func (unreadable) Balancer() (*router.Balancer, string) { return &router.Balancer{}, "" }

func (u unreadable) Plan() (plan publish.Plan, _ error) {
	plan.Add(publish.Pending("another ingress controller to be readable").WithID(unreadableID).Failing(u.err))
	return plan, nil
}

// routers are what the backends have of one name.
type routers struct {
	views []router.View
	// absent is the goal that is met when there is no router.
	absent router.Goal
}

// Met describes the first router that exists.
func (rs routers) Met() router.Goal {
	for _, observed := range rs.views {
		if met, exists := observed.Met(); exists {
			return met
		}
	}
	return rs.absent
}

// view has the goal's router first among its views.
type view struct {
	planner
	request
	routers
	// asked is the goal without other people's restrictions.
	asked   router.Goal
	backend router.Backend
	// unclosable is true if the router is to be internal, on a platform where we cannot make it so.
	unclosable bool

	confirmed *confirmed
	// reading is nil until the cloud has been asked.
	reading *reading
	polls   int
}

func (v *view) observeWanted(ctx context.Context) error {
	r := v.request
	r.Goal.Ranges = v.ranges()
	observed, err := v.observe(ctx, v.backend, r)
	if err == nil {
		v.views[0] = observed
	}
	return err
}

func (v *view) Plan() (publish.Plan, error) {
	plan, err := v.views[0].Plan()
	if err != nil {
		return plan, err
	}
	if v.unclosable && plan.OnlyWaits() {
		return publish.Plan{}, router.RefuseInternal(v.Name, v.facts)
	}

	if v.Goal.Intent == router.Published && plan.OnlyWaits() {
		plan.Remember(v.Memory.of(v.backend).ForgetClosed)
	}
	if len(plan.Steps) == 0 {
		plan.Remember(func() { v.Memory.dropped = router.Fields{} }) // From now on those fields are anyone's.
	}
	for _, other := range v.views[1:] {
		leaving, err := other.Plan()
		if err != nil {
			return plan, err
		}
		plan = replacing(leaving, plan)
	}
	v.planOthers(&plan)
	if v.Urgent {
		beforeCommit(&plan)
	}
	if plan.OnlyWaits() {
		v.confirm(&plan)
	}
	return plan, nil
}

// replacing removes another backend's router first, because both would write the same DNS record.
func replacing(leaving, wanted publish.Plan) publish.Plan {
	switch {
	case len(leaving.Steps) == 0:
	case leaving.Has(unreadableID):
		wanted.Add(leaving.Steps...)
	default:
		for i, step := range leaving.Steps {
			leaving.Steps[i] = step.WithID("leaving", step.ID).AfterCommit()
		}
		leaving.AddChecked(wanted.Steps...)
		wanted.Steps, wanted.Report = leaving.Steps, leaving.Report
	}
	leaving.Steps = nil
	wanted.Append(leaving)
	return wanted
}

// beforeCommit leaves none of an urgent plan's steps to the tidying: each backend has put closing first.
func beforeCommit(plan *publish.Plan) {
	for i, step := range plan.Steps {
		plan.Steps[i] = step.BeforeCommit()
	}
}
