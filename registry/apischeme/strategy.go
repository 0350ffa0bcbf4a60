// Package apischeme is the registry strategy of APIScheme.
package apischeme

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/validation"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/admin"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/api"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/registry/commit"
)

type object = *v1alpha1.APIScheme

type strategy struct {
	commit.Base[object, v1alpha1.APISchemeSpec]
	commit.Table[object]

	required []string
}

// NewStrategy returns the kind's strategy. Every allow-list must keep the required ranges.
func NewStrategy(typer runtime.ObjectTyper, required []string) commit.Kind {
	s := &strategy{Table: table, required: normalize.CIDRs(required)}
	s.ObjectTyper, s.Advise = typer, validation.WarningsForAPIScheme
	s.Check = func(_ context.Context, o object) field.ErrorList { return validation.ValidateAPIScheme(o) }
	s.Spec = func(o object) *v1alpha1.APISchemeSpec { return &o.Spec }
	return s
}

func (*strategy) Names() commit.Names {
	return commit.Names{Kind: "APIScheme", Resource: v1alpha1.APISchemes, Singular: "apischeme", Short: []string{"apis"}}
}

func (*strategy) New() v1alpha1.Object    { return &v1alpha1.APIScheme{} }
func (*strategy) NewList() runtime.Object { return &v1alpha1.APISchemeList{} }

func (*strategy) Claims(o v1alpha1.Object, facts cluster.Facts, now time.Time) (commit.Claims, error) {
	scheme := commit.As[object](o)
	claims, warnings, err := admin.Claims(scheme, facts, now)
	return commit.Claims{
		Endpoints: claims, Warnings: warnings, ChangesAt: admin.NextExpiry(scheme, now),
		Schedule: admin.Schedule(scheme, facts, now), Expired: admin.Expired(scheme, now),
	}, err
}

// Effects names the endpoint that a write releases, and guards the last way in.
func (s *strategy) Effects(ctx context.Context, w *commit.Write) (commit.Effects, error) {
	old, updated := commit.As[object](w.Old), commit.As[object](w.New)
	if err := admin.CheckRanges(old, updated, w.Facts(), w.Now()); err != nil {
		return commit.Effects{}, err
	}
	if err := checkAccess(ctx, old, updated, w.AccessLimits(), w.Now()); err != nil {
		return commit.Effects{}, err
	}
	effects := commit.Effects{Remarks: accessChanges(old, updated, w.Now())}
	if old != nil {
		effects.Released = admin.Released(old, updated)
	}
	if isOpen(old) && !isOpen(updated) {
		others := w.Claimed(admin.Family)
		closing := w.LockedDown() || slices.ContainsFunc(w.Claimed(api.Family), func(claim publish.Claim) bool {
			return claim.Scope == v1alpha1.Internal
		})
		effects.Dependencies = append(others, api.Claim(v1alpha1.Internal))
		effects.LocksOut = func(seen map[publish.Key]publish.Observation) string {
			switch {
			case slices.ContainsFunc(others, func(claim publish.Claim) bool { return seen[claim.Key].Serving() }):
				return ""
			case !closing && seen[api.Family].Report == nil:
				return "it is not known whether the API is public, and this is its last working admin endpoint"
			case closing || !seen[api.Family].Serving():
				return "the API is not public, or not yet Ready, and this is its last working admin endpoint; " +
					"make the API public first, and wait until it is Ready"
			}
			return s.keptFromAPI(seen[api.Family].Report.Ranges, w.Claimed(api.Family))
		}
	} else if dropped := s.dropped(old, updated); len(dropped) > 0 {
		effects.LocksOut = func(map[publish.Key]publish.Observation) string {
			return fmt.Sprintf("the allow-list must keep %s; add that to allowedCIDRBlocks", strings.Join(dropped, ", "))
		}
	}
	return effects, nil
}

// keptFromAPI says which required ranges a public API leaves out, by its live list or by the one that it is to have.
func (s *strategy) keptFromAPI(live []string, claims []publish.Claim) string {
	missing := exposure.Outside(s.required, exposure.FromAllowList(live))
	for _, claim := range claims {
		missing = append(missing, exposure.Outside(s.required, api.Endpoints{}.Exposure(claim.Goal, "", "").Ranges)...)
	}
	if len(missing) == 0 {
		return ""
	}
	return fmt.Sprintf("this is the last working admin endpoint, and the API's allow-list leaves out %s; add that there first",
		strings.Join(normalize.CIDRs(missing), ", "))
}

func isOpen(o object) bool { return o != nil && admin.Name(o) != "" }

// dropped lists the required ranges that a write leaves out. One that was missing before does not stop other changes.
func (s *strategy) dropped(old, updated object) []string {
	if !isOpen(updated) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.required), func(cidr string) bool {
		return lists(updated, cidr) || isOpen(old) && !lists(old, cidr)
	})
}

// lists reports whether a scheme lets a range in for good.
func lists(o object, cidr string) bool {
	return normalize.Covers(o.Spec.ManagementAPIServerIngress.AllowedCIDRBlocks, []string{cidr})
}
