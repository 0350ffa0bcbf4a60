package publish

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// warningsOf tells the client what the planners said and, unless nothing was run, what is left to do.
func warningsOf(runs []*run, dry bool) []string {
	var warnings []string
	for _, r := range runs {
		warnings = append(warnings, r.warnings...)
		for _, unconfirmed := range r.plan.Report.Unconfirmed {
			warnings = append(warnings, fmt.Sprintf("%s: %s", r.key, unconfirmed))
		}
		switch {
		case r.err != nil && len(r.plan.Steps) > 0 && r.plan.Steps[0].kind == wait:
			// Only the poll has failed. What it waited for is still under way.
			warnings = append(warnings, fmt.Sprintf("%s is pending: %s; repair will keep trying", r.key, r.result().Message))
		case r.result().State == v1alpha1.EndpointFailed:
			warnings = append(warnings, fmt.Sprintf("%s: %s; repair will keep trying", r.key, r.result().Message))
		case r.result().State == v1alpha1.EndpointDrifted:
			warnings = append(warnings, fmt.Sprintf("%s is %s", r.key, r.result().Message))
		case !dry && !r.converged():
			warnings = append(warnings, fmt.Sprintf("%s is pending: %s", r.key, r.result().Message))
		}
	}
	return warnings
}

func (r *run) result() Result {
	result := Result{Owner: r.owner, State: v1alpha1.EndpointReady}
	if r.plan.Report.Host != "" {
		report := r.plan.Report
		result.Report = &report
	}
	if step, ok := r.next(); ok {
		result.State, result.Message = v1alpha1.EndpointPending, "about to "+step.Says
		if step.kind == wait {
			result.Message = "waiting for " + strings.TrimPrefix(step.Says, waitFor)
		}
		if step.failure != nil {
			result.State, result.Message = v1alpha1.EndpointFailed, result.Message+": "+step.failure.Error()
		}
	}
	switch steps := r.remaining(change); {
	case r.paused && len(steps) > 0:
		result.State, result.Message = v1alpha1.EndpointDrifted, "paused; repair would "+strings.Join(steps, ", then ")
	case r.offSpec && r.converged():
		result.State, result.Message = v1alpha1.EndpointDrifted, "paused; it has not been brought to the spec"
	}
	if r.err != nil {
		result.State, result.Message = v1alpha1.EndpointFailed, strings.TrimPrefix(r.err.Error(), string(r.key)+": ")
	}
	return result
}

// sumUp gives the outcome of runs that have ended, and what is left of each.
func sumUp(runs []*run) (outcome v1alpha1.Outcome, left []string) {
	outcome = v1alpha1.OutcomeDone
	for _, r := range runs {
		if !r.converged() && !r.paused {
			left = append(left, fmt.Sprintf("%s: %s", r.key, r.result().Message))
			outcome = v1alpha1.OutcomePending
		}
	}
	if slices.ContainsFunc(runs, func(r *run) bool { return r.result().State == v1alpha1.EndpointFailed }) {
		outcome = v1alpha1.OutcomeDegraded
	}
	return outcome, left
}

func firstError(runs []*run) error {
	for _, r := range runs {
		if r.err != nil {
			return r.err
		}
	}
	return nil
}

func (l *ledger) findings(runs []*run) Findings {
	found := Findings{Results: map[Key]Result{}, Dirty: maps.Clone(l.Dirty)}
	for _, r := range runs {
		result := r.result()
		if l.Dirty[string(r.key)].Undoing && !r.converged() {
			result.State, result.Message = v1alpha1.EndpointFailed, "a failed write is still being undone: "+result.Message
		}
		found.Results[r.key] = result
	}
	return found
}
