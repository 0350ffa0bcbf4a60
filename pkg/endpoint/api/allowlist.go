package api

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/balancer"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// wantedList is nil unless the API is to be public and restricted.
func (v *view) wantedList() *cloud.APIAllowList {
	if !v.Goal.isRestricted() {
		return nil
	}
	return &cloud.APIAllowList{Ranges: *v.Goal.Ranges, Urgent: v.Urgent}
}

// Admitted is whom the public balancer lets in, or nil if no rules of ours decide that.
// Known is false if they were not read.
func Admitted(balancers cloud.APIBalancers) (ranges []string, known bool) {
	restrictable, ok := balancers.(cloud.RestrictableBalancers)
	if !ok {
		return nil, true
	}
	sources, known := restrictable.Admitted()
	if len(sources.Listed) == 0 {
		return nil, known
	}
	all := slices.Concat(append(slices.Collect(maps.Values(sources.Others)), sources.Listed...)...)
	return exposure.ToAllowList(slices.Sorted(slices.Values(normalize.CIDRs(all)))), true
}

// liveList is Admitted, in the goal's own words if those say the same.
// Where there is nothing to read, it is the list last seen.
func (v *view) liveList() []string {
	live, known := Admitted(v.balancers)
	switch wanted := v.Goal.list(); {
	case !known || v.balancers.Public() == nil:
		return v.Memory.AllowList
	case live != nil && normalize.Covers(wanted, live) && normalize.Covers(live, wanted):
		return wanted
	}
	return live
}

// findsList is true of a write that could meet a list of which the ledger knows nothing.
func (v *view) findsList() bool {
	return v.NewClaim && v.Goal.Scope == v1alpha1.External || v.Was != nil && v.Was.isRestricted()
}

// Note marks a list that a first claim finds. A responder may close the API or repeat the list, and a sync must not then open
// it to all. So the mark stays until a spec has a wider list, which takes expose.
func (planner) Note(request publish.Request[Goal, Memory]) {
	switch kept, was := request.Memory, request.Was; {
	case request.NewClaim && shutsOut(kept.AllowList):
		kept.Inherited = kept.AllowList
	case request.NewClaim || kept.AllowList == nil:
		kept.Inherited = nil
	case was != nil && was.Ranges != nil && !normalize.Covers(kept.Inherited, was.list()):
		kept.Inherited = nil
	}
}

func shutsOut(list []string) bool {
	return list != nil && !normalize.Covers(list, []string{"0.0.0.0/0"})
}

// rememberList keeps an inherited list through a close, and any through a Lockdown, which must bring it back.
func (v *view) rememberList() {
	v.Memory.AllowList = v.liveList()
	if v.balancers.Public() == nil && !v.Goal.Lockdown && v.Memory.Inherited == nil {
		v.Memory.AllowList = nil
	}
}

func (v *view) reportList(report *publish.Report) {
	if !v.balancers.Complete() {
		return
	}
	report.Ranges = v.liveList()
	if !v.Goal.isRestricted() {
		return
	}
	if report.Ranges == nil {
		report.AllowListEnforced, report.AllowListMessage = metav1.ConditionFalse, "no rule of ours keeps anyone from the API"
		return
	}
	sources, known := v.restrictable.Admitted()
	if !known {
		report.AllowListEnforced, report.AllowListMessage = metav1.ConditionUnknown, "the cloud has yet to show its rules"
		return
	}
	rules, _ := balancer.NewAllowList(sources, nil)
	verdict := publish.Report{Ranges: *v.Goal.Ranges}
	rules.Report(&verdict)
	report.AllowListEnforced, report.AllowListMessage = verdict.AllowListEnforced, verdict.AllowListMessage
}

// exceedsList reports whether the public balancer lets in anyone whom a restricted goal leaves out.
func (v *view) exceedsList() bool {
	live := v.liveList()
	return v.Goal.isRestricted() && v.balancers.Complete() && (live == nil || !normalize.Covers(*v.Goal.Ranges, live))
}

// opensToAll reports whether the plan would let everyone in to an API that is restricted, or is on its way there.
func (v *view) opensToAll() bool {
	wasRestricted := v.Was != nil && v.Was.isRestricted() && shutsOut(v.Was.list())
	restricted := wasRestricted || (v.balancers.Public() != nil || v.Memory.Inherited != nil) && shutsOut(v.liveList())
	return restricted && v.Goal.Scope == v1alpha1.External && !shutsOut(v.Goal.list())
}

func (v *view) planList() (plan publish.Plan, err error) {
	switch live := v.liveList(); {
	case (v.NewClaim || v.Memory.Inherited != nil) && v.Goal.Ranges == nil && v.opensToAll():
		// The list outlived its object. Leaving a field out is no request to open the API.
		return plan, publish.Refusef("it was restricted to %s, by a list that outlived its object; put the ranges that are to stay in "+
			"spec.defaultAPIServerIngress.allowedCIDRBlocks. To let everyone in, list 0.0.0.0/0, and then drop that field", exposure.Brief(live))
	case v.restrictable != nil:
		return plan, v.restrictable.PlanAllowList(&plan)
	case v.Goal.Ranges != nil:
		return plan, publish.Refusef("this cloud cannot restrict the API; remove spec.defaultAPIServerIngress.allowedCIDRBlocks")
	}
	return plan, nil
}

func (v *view) rebuilds() bool { return v.restrictable != nil && v.restrictable.Rebuilds() }

// planCleanUp leaves the rules in place during a Lockdown, which should neither wait for them nor slow the reopening.
func (v *view) planCleanUp(plan *publish.Plan) {
	if v.restrictable != nil && !v.Goal.Lockdown {
		v.restrictable.PlanCleanUp(plan)
	}
}
