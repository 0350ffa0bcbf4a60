package commit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/utils/ptr"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/endpoint"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

var garbageCollectors = []string{"system:serviceaccount:kube-system:generic-garbage-collector", "system:kube-controller-manager"}

// guard applies the hold and the verb expose. Seen is nil until the endpoints have been observed.
//
// Removing a deleted object's last finalizer counts as its deletion. An ownerReference is no way around
// that, since the garbage collector lacks expose.
func (w *Write) guard(ctx context.Context, seen map[publish.Key]publish.Observation) error {
	if w.Old == nil && strings.TrimSpace(annotation(w.New, v1alpha1.AnnotationAllowLockout)) == "1" {
		return w.forbid(v1alpha1.CauseLockout, "the annotation %s is for one write to an existing object, "+
			"and would leave a new one unguarded; remove it",
			v1alpha1.AnnotationAllowLockout)
	}
	if err := w.guardLockdown(seen); err != nil {
		return err
	}
	reasons := slices.Concat(w.widenings(seen), w.effects.Widens, w.removedProtections())
	if err := w.guardHold(reasons); err != nil {
		return err
	}
	// These open nothing while there is a hold, so they only need the verb.
	for _, reason := range w.reopensOnSync() {
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	if w.liftsHold() {
		reasons = append(reasons, "the hold would be lifted")
	}
	// The garbage collector, removing its finalizer, only completes a delete that was allowed.
	completesDeletion := w.New == nil && w.Old.GetDeletionTimestamp() != nil
	if len(reasons) == 0 || completesDeletion && slices.Contains(garbageCollectors, userName(ctx)) {
		return nil
	}
	fix := "ask someone with the role cloud-ingress-publisher"
	if slices.ContainsFunc(w.changes, func(c change) bool { return c.undoesChangeByHand(seen) }) {
		fix += ", or write it under a hold, which leaves what was narrowed by hand as it is"
	}
	return w.requireExpose(ctx, reasons, fix)
}

// widenings says what the write admits beyond its baseline, as far as is known yet.
func (w *Write) widenings(seen map[publish.Key]publish.Observation) []string {
	var reasons []string
	for _, c := range w.changes {
		reasons = append(reasons, c.widenings(seen)...)
	}
	if dormant := w.after.Schedule; dormant != nil && len(w.after.Endpoints) == 0 {
		baseline := ptr.Deref(w.before.Schedule, exposure.Exposure{})
		reasons = append(reasons, prefixed("once enabled", exposure.Widenings(baseline, *dormant))...)
	}
	return reasons
}

// removedProtections lists the ways in which the write changes what the server would do about other people's changes.
func (w *Write) removedProtections() []string {
	var reasons []string
	for _, claim := range w.released() {
		switch {
		case endpoint.Removes(claim.Key, w.effects.Released[claim.Key]) || !endpoint.Restricts(claim.Key, claim.Goal):
		case claim.Scope == v1alpha1.Internal:
			reasons = append(reasons, fmt.Sprintf("%s: it is private, and would no longer be managed", claim.Key))
		case claim.Restricted:
			reasons = append(reasons, fmt.Sprintf("%s: its allow-list would no longer be managed", claim.Key))
		default:
			reasons = append(reasons, fmt.Sprintf("%s: its route selector would no longer be managed", claim.Key))
		}
	}
	for _, claim := range w.after.Endpoints {
		if isPaused(w.New) && !isPaused(w.Old) && endpoint.Restricts(claim.Key, claim.Goal) {
			reasons = append(reasons, fmt.Sprintf("%s: while paused, it would not be closed again if someone opened it", claim.Key))
		}
		reasons = append(reasons, w.reopensOnResume(claim)...)
	}
	return reasons
}

// reopensOnResume counts a deletion too: whoever creates the object again leaves the pause out.
func (w *Write) reopensOnResume(claim publish.Claim) []string {
	if !isPaused(w.Old) || isPaused(w.New) || !endpoint.CouldReopen(claim.Key, claim.Goal) {
		return nil
	}
	return []string{fmt.Sprintf("%s: once resumed, it would be opened again if someone has closed it", claim.Key)}
}

func prefixed(subject string, reasons []string) []string {
	var all []string
	for _, reason := range reasons {
		all = append(all, subject+": "+reason)
	}
	return all
}

func (w *Write) requireExpose(ctx context.Context, reasons []string, fix string) error {
	ctx, cancel := context.WithTimeout(ctx, w.path.Budget/4)
	defer cancel()
	user, _ := request.UserFrom(ctx)
	owner := w.owner()
	decision, _, err := w.path.Authorizer.Authorize(ctx, authorizer.AttributesRecord{
		User:            user,
		Verb:            v1alpha1.VerbExpose,
		ResourceRequest: true,
		APIGroup:        v1alpha1.GroupName,
		APIVersion:      v1alpha1.SchemeGroupVersion.Version,
		Resource:        owner.Resource,
		Namespace:       owner.Namespace,
		Name:            owner.Name,
	})
	switch {
	case decision == authorizer.DecisionAllow:
		return nil
	case err != nil:
		return fmt.Errorf("check the verb %q: %w", v1alpha1.VerbExpose, err)
	}
	return w.forbid(v1alpha1.CauseExposeRequired, "this write widens exposure or lifts a protection (%s), "+
		"so it needs the verb %q on %s, which %s does not have; %s",
		strings.Join(reasons, "; "), v1alpha1.VerbExpose, owner.Resource, userName(ctx), fix)
}

// guardLockdown refuses what would widen the API or a router once the Lockdown has ended.
func (w *Write) guardLockdown(seen map[publish.Key]publish.Observation) error {
	if w.snapshot.lockdown == nil {
		return nil
	}
	var reasons []string
	for _, c := range w.changes {
		if endpoint.IsLockable(c.Key) {
			reasons = append(reasons, c.widenings(seen)...)
		}
	}
	for _, claim := range w.after.Endpoints {
		if endpoint.IsLockable(claim.Key) {
			reasons = append(reasons, w.reopensOnResume(claim)...)
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	return w.forbid(v1alpha1.CauseLockdown, "the cluster is closed by %s. This write would widen exposure (%s); "+
		"end the Lockdown first, with: kubectl cloudingress reopen", w.snapshot.lockdown, strings.Join(reasons, "; "))
}
