package commit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/endpoint"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

var ownConditions = []string{
	v1alpha1.ConditionReady, v1alpha1.ConditionProgressing, v1alpha1.ConditionDegraded, v1alpha1.ConditionAllowListEnforced,
}

func setStatus(object v1alpha1.Object, observation v1alpha1.Observation, conditions []metav1.Condition) {
	*object.Observed() = observation
	object.SetConditions(conditions)
}

// observed returns a copy of an object with the findings in its status. An
// endpoint that was not observed keeps what status said of it.
func (s *snapshot) observed(e *entry, found publish.Findings) v1alpha1.Object {
	object := clone(e.object)
	observation := v1alpha1.Observation{ObservedGeneration: object.GetGeneration(), Hold: object.Observed().Hold}
	if isLockdown(e.owner()) && s.lockdown != nil {
		observation.Endpoints = s.lockdownStatus(e, found)
		setStatus(object, observation, conditionsOf(object, observation.Endpoints, nil))
		return object
	}
	for _, claim := range e.claims.Endpoints {
		if claim.Yields {
			continue
		}
		status := e.endpointStatus(claim.Key, found)
		status.WantedScope = claim.Scope
		overridden := s.lockdown != nil && endpoint.IsLockable(claim.Key) && claim.Scope == v1alpha1.External
		if _, observed := found.Results[claim.Key]; overridden && observed && status.State == v1alpha1.EndpointReady {
			status.State, status.Message = v1alpha1.EndpointLockedDown, fmt.Sprintf("it is kept private by %s", s.lockdown)
		}
		if claimant, claimed := publish.Claimant(s.objects, claim.Key); claimed && claimant != e.owner() {
			status.State = v1alpha1.EndpointFailed
			status.Message = fmt.Sprintf("%s claims it too, and is older; drop it from one of them", claimant)
		}
		observation.Endpoints = append(observation.Endpoints, status)
	}
	for _, key := range e.leaving(found) {
		if status := e.endpointStatus(key, found); status.State != v1alpha1.EndpointReady {
			observation.Endpoints = append(observation.Endpoints, status)
		}
	}
	setStatus(object, observation, conditionsOf(object, observation.Endpoints, e.problem))
	return object
}

// leaving lists the endpoints with work left on the object's behalf that it does not claim.
func (e *entry) leaving(found publish.Findings) []publish.Key {
	var keys []publish.Key
	for _, name := range slices.Sorted(maps.Keys(found.Dirty)) {
		key := publish.Key(name)
		claim, claimed := e.claims.on(key)
		_, observed := found.Results[key]
		_, listed := e.lastStatus(key)
		if found.Dirty[name].Owner == e.owner() && (!claimed || claim.Yields) && (observed || listed) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (e *entry) lastStatus(key publish.Key) (v1alpha1.EndpointStatus, bool) {
	for _, last := range e.object.Observed().Endpoints {
		if last.Name == string(key) {
			return last, true
		}
	}
	return v1alpha1.EndpointStatus{Name: string(key), State: v1alpha1.EndpointPending, Message: "not yet observed"}, false
}

func (e *entry) endpointStatus(key publish.Key, found publish.Findings) v1alpha1.EndpointStatus {
	status, _ := e.lastStatus(key)
	status.WantedScope = ""
	result, observed := found.Results[key]
	if !observed {
		return status
	}
	status.State, status.Message = result.State, result.Message
	if report := result.Report; report != nil {
		status.Host, status.Address = report.Host, report.Address
		status.Scope, status.AllowedCIDRBlocks = report.Scope, report.Ranges
		status.AllowListEnforced, status.AllowListMessage = report.AllowListEnforced, report.AllowListMessage
		status.Unconfirmed = report.Unconfirmed
	}
	return status
}

func conditionsOf(object v1alpha1.Object, endpoints []v1alpha1.EndpointStatus, problem error) []metav1.Condition {
	pending := summary(endpoints, v1alpha1.EndpointPending)
	degraded := cmp.Or(summary(endpoints, v1alpha1.EndpointFailed), summary(endpoints, v1alpha1.EndpointDrifted))
	if problem != nil {
		degraded = verdict{v1alpha1.ReasonInvalid, problem.Error()}
	}
	healthy := verdict{"Published", "the cloud and the cluster report the spec as live"}
	if len(endpoints) == 0 {
		healthy = verdict{"NothingClaimed", "the object claims no endpoint"}
	}
	if notes := unconfirmed(endpoints); len(notes) > 0 {
		healthy.message = "the spec is live as far as the server may see: " + strings.Join(notes, "; ")
	}
	ready := cmp.Or(degraded, pending, summary(endpoints, v1alpha1.EndpointLockedDown), healthy)
	conditions := object.GetConditions()
	set := func(name string, holds bool, v verdict) {
		condition := metav1.Condition{
			Type:               name,
			Status:             metav1.ConditionFalse,
			ObservedGeneration: object.GetGeneration(),
			Reason:             cmp.Or(v.reason, "AsExpected"),
			Message:            v.message,
		}
		if holds {
			condition.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&conditions, condition)
	}
	set(v1alpha1.ConditionReady, ready == healthy, ready)
	set(v1alpha1.ConditionProgressing, pending != verdict{}, pending)
	set(v1alpha1.ConditionDegraded, degraded != verdict{}, degraded)
	setAllowListCondition(&conditions, object.GetGeneration(), endpoints)
	return conditions
}

func unconfirmed(endpoints []v1alpha1.EndpointStatus) []string {
	var notes []string
	for _, status := range endpoints {
		for _, note := range status.Unconfirmed {
			notes = append(notes, status.Name+": "+note)
		}
	}
	return notes
}

type verdict struct{ reason, message string }

// summary is the zero verdict if no endpoint is in the state.
func summary(endpoints []v1alpha1.EndpointStatus, state v1alpha1.EndpointState) verdict {
	var messages []string
	for _, status := range endpoints {
		if status.State == state {
			messages = append(messages, status.Name+": "+status.Message)
		}
	}
	if len(messages) == 0 {
		return verdict{}
	}
	return verdict{string(state), strings.Join(messages, "; ")}
}
