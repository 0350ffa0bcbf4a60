// Package publishingstrategy is the registry strategy of PublishingStrategy.
package publishingstrategy

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/validation"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/admin"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/api"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/ingress"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/registry/commit"
)

type object = *v1alpha1.PublishingStrategy

type strategy struct {
	commit.Base[object, v1alpha1.PublishingStrategySpec]
	commit.Table[object]

	facts cluster.Source
	// required are the ranges that must always have a way to the API.
	required []string
	// domain is kept once read, since a cluster's domain never changes.
	domain atomic.Pointer[string]
}

// NewStrategy returns the kind's strategy, with no required ranges.
func NewStrategy(typer runtime.ObjectTyper, facts cluster.Source) commit.Kind {
	return NewStrategyRequiring(typer, facts, nil)
}

// NewStrategyRequiring returns the kind's strategy.
// The API's allow-list may leave out a required range only while an admin endpoint works.
func NewStrategyRequiring(typer runtime.ObjectTyper, facts cluster.Source, requiredCIDRs []string) commit.Kind {
	s := &strategy{Table: table, facts: facts, required: normalize.CIDRs(requiredCIDRs)}
	s.ObjectTyper, s.Check, s.Advise = typer, s.validate, validation.WarningsForPublishingStrategy
	s.Spec = func(o object) *v1alpha1.PublishingStrategySpec { return &o.Spec }
	return s
}

func (*strategy) Names() commit.Names {
	return commit.Names{
		Kind:     "PublishingStrategy",
		Resource: v1alpha1.PublishingStrategies,
		Singular: "publishingstrategy",
		Short:    []string{"pubstrat"},
	}
}

func (*strategy) New() v1alpha1.Object    { return &v1alpha1.PublishingStrategy{} }
func (*strategy) NewList() runtime.Object { return &v1alpha1.PublishingStrategyList{} }

// validate includes the rules about the cluster's domain, so that all mistakes
// come in one reply. If the domain cannot be read, Claims applies them instead.
func (s *strategy) validate(ctx context.Context, o object) field.ErrorList {
	errs := validation.ValidatePublishingStrategy(o)
	if s.domain.Load() == nil {
		facts, err := s.facts(ctx)
		if err != nil {
			return errs
		}
		s.domain.Store(&facts.Domain)
	}
	return append(errs, validation.ValidatePublishingStrategyOn(o, *s.domain.Load())...)
}

func (*strategy) Claims(o v1alpha1.Object, facts cluster.Facts, _ time.Time) (commit.Claims, error) {
	strategy := commit.As[object](o)
	if errs := validation.ValidatePublishingStrategyOn(strategy, facts.Domain); len(errs) > 0 {
		return commit.Claims{}, publish.Refusef("%v", errs.ToAggregate())
	}
	claims, err := api.Claims(strategy, facts)
	if err != nil {
		return commit.Claims{}, err
	}
	routers, warnings, err := ingress.Claims(strategy, facts)
	return commit.Claims{Endpoints: append(claims, routers...), Warnings: warnings}, err
}

// Effects names the routers that a write releases. A delete gives up every claim and changes nothing.
func (s *strategy) Effects(ctx context.Context, w *commit.Write) (effects commit.Effects, err error) {
	old, updated := commit.As[object](w.Old), commit.As[object](w.New)
	if err := ingress.CheckRanges(old, updated, w.Facts()); err != nil {
		return effects, err
	}
	if updated != nil {
		if effects.Released, err = ingress.Released(old, updated, w.Facts()); err != nil {
			return effects, err
		}
	}
	if locksOut := s.lockoutGuard(ctx, old, updated, w.LockedDown()); locksOut != nil {
		effects.Dependencies, effects.OverridesInEmergency = w.Claimed(admin.Family), true
		effects.LocksOut = func(seen map[publish.Key]publish.Observation) string { return locksOut(effects.Dependencies, seen) }
	}
	return effects, nil
}
