package commit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/endpoint"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

const takenBackMessage = "paused; it was narrowed by hand, and this write only takes back an edit, so it stays as it is. " +
	"To apply the spec, resume the object"

// listEdits has an entry for each endpoint whose goal the write changes or gives up.
func (w *Write) listEdits() (edits []endpoint.Edit) {
	if w.Old == nil || w.New == nil {
		return nil
	}
	for _, claim := range slices.Concat(w.before.Endpoints, w.after.Endpoints) {
		key := claim.Key
		old, updated := w.before.goalOf(key), w.after.goalOf(key)
		if old != updated && !slices.ContainsFunc(edits, func(e endpoint.Edit) bool { return e.Key == key }) {
			edits = append(edits, endpoint.Edit{
				Key: key, Old: old, New: updated, Earlier: w.earlierEdits[string(key)],
				Removes: endpoint.Removes(key, w.effects.Released[key]),
				Paused:  isPaused(w.Old) && isPaused(w.New), Held: isHeld(w.New),
			})
		}
	}
	return edits
}

// skipTakebacks drops the moves that would reopen what was closed by hand, only because an edit came between.
func (w *Write) skipTakebacks(ctx context.Context, txn *publish.Txn, seen map[publish.Key]publish.Observation) (err error) {
	w.edits, w.skipped = w.listEdits(), map[publish.Key]publish.Result{}
	w.noteEdits(txn, false)
	for _, e := range w.edits {
		if e.TakesBack() {
			result := seen[e.Key].Result
			result.State, result.Message = v1alpha1.EndpointDrifted, takenBackMessage
			w.skipped[e.Key] = result
			w.moves = slices.DeleteFunc(w.moves, func(move publish.Move) bool { return move.Key == e.Key })
			w.effects.Remarks = append(w.effects.Remarks, fmt.Sprintf("%s: left as it was narrowed by hand", e.Key))
			warn(ctx, fmt.Sprintf("%s is %s", e.Key, takenBackMessage))
		}
	}
	if len(w.skipped) > 0 {
		_, err = txn.Observe(w.forEngine(ctx))
	}
	return err
}

// noteEdits updates the ledger by what has been observed so far. Until the write is stored, it forgets nothing.
func (w *Write) noteEdits(txn *publish.Txn, stored bool) {
	seen := txn.Observed()
	for i := range w.edits {
		e := &w.edits[i]
		e.Found = cmp.Or(e.Found, seen[e.Key].UnderWay, withoutLockdown(e.Key, seen[e.Key]))
		if remembered := e.Remember(); stored || remembered.Before != "" {
			remembered.Owner = w.owner()
			txn.SetEdit(e.Key, remembered)
		}
	}
}

// reopensOnSync is reopensOnResume for the goals that edits have narrowed, this write included: a sync may bring them back.
func (w *Write) reopensOnSync() (reasons []string) {
	for _, claim := range w.before.Endpoints {
		reasons = append(reasons, w.reopensOnResume(claim)...)
	}
	for _, name := range slices.Sorted(maps.Keys(w.earlierEdits)) {
		if edit := w.earlierEdits[name]; edit.Owner == w.owner() {
			reasons = append(reasons, w.reopensOnResume(publish.Claim{Key: publish.Key(name), Goal: publish.Goal(edit.Before)})...)
		}
	}
	return reasons
}
