package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// claim is the scope that an object wants of an endpoint.
type claim struct {
	owner publish.Owner
	scope v1alpha1.Listening
}

type claims map[publish.Key]claim

// standingClaims gives all that a Lockdown covers to the oldest one, whatever the specs say.
func standingClaims(objects []publish.Object) claims {
	standing := claims{}
	lockdown := slices.IndexFunc(objects, func(o publish.Object) bool { return o.Lockdown != nil })
	for _, object := range objects {
		for _, made := range object.Claims {
			switch owner, claimed := publish.Claimant(objects, made.Key); {
			case made.Overridden:
				standing[made.Key] = claim{owner: objects[lockdown].Owner, scope: v1alpha1.Internal}
			case claimed && owner == object.Owner && !made.Yields:
				standing[made.Key] = claim{owner: owner, scope: made.Scope}
			}
		}
	}
	return standing
}

// names lists the claimed members of a family.
func (c claims) names(family string) []string {
	var names []string
	for key := range c {
		if key.Family() == family {
			names = append(names, key.Name())
		}
	}
	slices.Sort(names)
	return names
}

// desired is what the objects want, and what the planners make of it.
type desired struct {
	claims  claims
	results map[publish.Key]publish.Result
	// err is why there are no results.
	err error
	// opaque names an object whose claims cannot be worked out, if there is one.
	opaque string
}

func (c Cluster) readDesired(ctx context.Context, standing claims) desired {
	w := desired{claims: standing}
	w.results, w.err = publish.Survey(ctx, c.Client, c.Stored)
	for _, object := range c.Stored.Objects() {
		if object.Opaque {
			w.opaque = object.Owner.String()
		}
	}
	return w
}

// judge says who manages an entrance, and whether it is as wanted.
func (w desired) judge(e *entrance) {
	claim, managed := w.claims[publish.Key(e.Name)]
	if !managed {
		if family := publish.Key(e.Name).Family(); w.opaque != "" && family != "service" && family != "gateway" {
			e.AsWanted = metav1.ConditionUnknown
			note(e, w.opaque+" is invalid or unreadable, and may claim it")
		} else if result, dirty := w.results[publish.Key(e.Name)]; dirty && result.State != v1alpha1.EndpointReady {
			// Work is still owed to an object that has let go of it, as when a Lockdown has ended.
			e.ManagedBy, e.AsWanted = result.Owner.String(), metav1.ConditionFalse
			if result.Report == nil {
				e.AsWanted = metav1.ConditionUnknown
			}
			note(e, result.Message)
		}
		return
	}
	result := w.results[publish.Key(e.Name)]
	if report := result.Report; report != nil {
		e.Host = cmp.Or(e.Host, report.Host)
		if e.Kind == v1alpha1.EntranceAPI && e.Scope == v1alpha1.ScopePublic && e.AllowedCIDRBlocks != nil && report.Ranges != nil {
			e.AllowedCIDRBlocks = report.Ranges // These are in the spec's words, which the cloud may not keep.
		}
		// The two reads are apart in time, and a verdict on another list says nothing of this one.
		if slices.Equal(slices.Sorted(slices.Values(report.Ranges)), slices.Sorted(slices.Values(e.AllowedCIDRBlocks))) {
			e.AllowListEnforced = report.AllowListEnforced
		}
	}
	verdict, why := w.compare(e, scopeOf(claim.scope), result)
	e.ManagedBy, e.AsWanted = claim.owner.String(), verdict
	note(e, why)
}

func (w desired) compare(e *entrance, wanted v1alpha1.EntranceScope, result publish.Result) (metav1.ConditionStatus, string) {
	met := result.State == v1alpha1.EndpointReady || result.State == v1alpha1.EndpointLockedDown
	switch {
	case e.Scope == v1alpha1.ScopeUnknown:
		return metav1.ConditionUnknown, ""
	case e.Scope != wanted && (met || result.Report == nil):
		return metav1.ConditionFalse, fmt.Sprintf("it is to be %s, and is not yet", wanted)
	case w.err != nil:
		return metav1.ConditionUnknown, w.err.Error()
	case result.Report == nil && !met:
		return metav1.ConditionUnknown, result.Message
	case !met:
		return metav1.ConditionFalse, result.Message
	case len(e.AllowedCIDRBlocks) == 0 || e.AllowListEnforced == metav1.ConditionTrue || e.Scope != v1alpha1.ScopePublic:
		return metav1.ConditionTrue, ""
	case e.AllowListEnforced == "":
		return metav1.ConditionUnknown, "its allow-list could not be checked"
	}
	return e.AllowListEnforced, result.Report.AllowListMessage
}
