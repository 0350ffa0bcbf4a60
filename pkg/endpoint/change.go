package endpoint

import (
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Spec is what an object asks of one endpoint.
type Spec struct {
	// Goal is what it asks now, or "" if it does not claim the endpoint.
	Goal publish.Goal
	// Schedule, if set, says which of the goal's ranges stay, and until when the others do.
	Schedule *exposure.Exposure
}

// Change is what a write does to one endpoint.
type Change struct {
	Key      publish.Key
	Old, New Spec
	// Paused is true if the old spec is not enforced, and the write brings the endpoint to the new one all the same.
	Paused bool
}

// Assessment compares a change with its baseline: the exposure that would follow if it were not made.
type Assessment struct {
	// Widens says whom the change lets in who would otherwise be kept out.
	Widens []string
	// MayWiden is the same for some state of an endpoint that has not been observed. Only observing it can tell.
	MayWiden []string
	// Narrows is true if it keeps out someone who might otherwise get in.
	Narrows bool
}

// Assess judges the change, given the endpoint as found. That is "" if it has not been observed.
func (c Change) Assess(found publish.Goal) Assessment {
	if found != "" {
		baseline, goal := c.exposures(found)
		return Assessment{Widens: exposure.Widenings(baseline, goal), Narrows: narrows(baseline, goal)}
	}
	var all Assessment
	var reasons []string
	states, times := familyOf(c.Key).Extremes(c.Key, c.New.Goal), map[string]int{}
	for i, state := range states {
		ifSo := c.Assess(state)
		all.Narrows = all.Narrows || i == 0 && ifSo.Narrows
		for _, reason := range ifSo.Widens {
			if times[reason]++; times[reason] == 1 {
				reasons = append(reasons, reason)
			}
		}
	}
	for _, reason := range reasons {
		if times[reason] == len(states) {
			all.Widens = append(all.Widens, reason)
		} else {
			all.MayWiden = append(all.MayWiden, reason)
		}
	}
	return all
}

func (c Change) exposures(found publish.Goal) (baseline, goal exposure.Exposure) {
	f := familyOf(c.Key)
	world := f.Exposure(found, "", found)
	stored := c.Old.scheduled(f.Exposure(c.Old.Goal, "", found))
	switch {
	case c.Old.Goal == "":
		baseline = world
	case c.Paused:
		// The world holds for now, and the spec again once the object is resumed.
		baseline = stored.Intersect(world)
	default:
		baseline = stored
	}
	return baseline, c.New.scheduled(f.Exposure(c.New.Goal, c.Old.Goal, found))
}

func (s Spec) scheduled(now exposure.Exposure) exposure.Exposure {
	if s.Schedule != nil {
		now.Ranges, now.Grants = s.Schedule.Ranges, s.Schedule.Grants
	}
	return now
}

func narrows(baseline, goal exposure.Exposure) bool {
	return baseline.Scope != "" && goal.Scope == "" || len(exposure.Widenings(goal, baseline)) > 0
}
