package commit

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/endpoint"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

func (w *Write) action() string {
	switch {
	case w.Old == nil:
		return "create"
	case w.New == nil || w.isDeletion() && w.Old.GetDeletionTimestamp() == nil:
		return "delete"
	}
	return "update"
}

// record describes the write for the history. One that changes no goal and no protection lists no changes.
func (w *Write) record(ctx context.Context) storagev1.Record {
	changes := slices.Concat(w.effects.Widens, w.effects.Remarks)
	for _, c := range w.changes {
		if !c.applied {
			changes = append(changes, prefixed(string(c.Key), c.bySpecs.Widens)...)
		}
	}
	for _, move := range slices.Backward(w.moves) {
		old, had := w.before.on(move.Key)
		managed := had && !old.Yields
		if claim, _ := w.after.on(move.Key); claim.Yields && !managed {
			continue // It was never ours, so there is nothing to hand back.
		}
		change := fmt.Sprintf("%s: %s", move.Key, endpoint.Describe(move.Key, move.Goal))
		if managed && old.Goal != move.Goal {
			change += fmt.Sprintf(" (was %s)", endpoint.Describe(move.Key, old.Goal))
		}
		changes = append(changes, change)
	}
	for _, claim := range w.released() {
		if !slices.ContainsFunc(w.moves, func(move publish.Move) bool { return move.Key == claim.Key }) {
			changes = append(changes, fmt.Sprintf("%s: no longer managed", claim.Key))
		}
	}
	for _, name := range []string{v1alpha1.AnnotationHold, v1alpha1.AnnotationPaused, v1alpha1.AnnotationAllowLockout} {
		if old, updated := annotation(w.Old, name), annotation(w.New, name); w.New != nil && old != updated {
			changes = append(changes, describeAnnotation(name, updated))
		}
	}
	return storagev1.Record{Owner: w.owner(), HistoryEntry: v1alpha1.HistoryEntry{
		Time:    metav1.Now(),
		User:    userName(ctx),
		Action:  w.action(),
		Changes: changes,
	}}
}

func describeAnnotation(name, value string) string {
	name = name[len(v1alpha1.GroupName+"/"):]
	if value == "" {
		return name + ": removed"
	}
	return name + ": " + value
}
