package commit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/endpoint"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

const takenBackMessage = "paused; it may have been narrowed by hand, and this write only takes back an edit, so it stays as it is. " +
	"To apply the spec, resume the object"

// listEdits has an entry for each endpoint whose goal the write changes or gives up.
func (w *Write) listEdits(seen map[publish.Key]publish.Observation) (edits []endpoint.Edit) {
	if w.Old == nil || w.New == nil {
		return nil
	}
	for _, claim := range slices.Concat(w.before.Endpoints, w.after.Endpoints) {
		key := claim.Key
		old, updated := w.before.goalOf(key), w.after.goalOf(key)
		if old == updated || slices.ContainsFunc(edits, func(e endpoint.Edit) bool { return e.Key == key }) {
			continue
		}
		edit := endpoint.Edit{
			Key: key, Old: old, New: updated,
			Paused: isPaused(w.Old) && isPaused(w.New), Held: isHeld(w.New),
			Removes: endpoint.Removes(key, w.effects.Released[key]), Grants: w.grantsAccess(),
			Widens: slices.ContainsFunc(w.changes, func(c change) bool { return c.Key == key && len(c.widenings(seen)) > 0 }),
		}
		if i := slices.IndexFunc(w.earlierEdits, func(e storagev1.Edit) bool { return e.Endpoint == string(key) }); i >= 0 {
			edit.Earlier = w.earlierEdits[i]
		}
		edits = append(edits, edit)
	}
	return edits
}

// grantsAccess reports whether the write adds or prolongs temporary access.
func (w *Write) grantsAccess() bool {
	grantsOf := func(claims Claims) exposure.Exposure {
		return exposure.Exposure{Grants: ptr.Deref(claims.Schedule, exposure.Exposure{}).Grants}
	}
	return len(exposure.Widenings(grantsOf(w.before), grantsOf(w.after))) > 0
}

// skipTakebacks drops the moves that would reopen what was closed by hand, only because an edit came between.
func (w *Write) skipTakebacks(ctx context.Context, txn *publish.Txn, seen map[publish.Key]publish.Observation) (err error) {
	w.edits, w.skipped = w.listEdits(seen), map[publish.Key]publish.Result{}
	w.noteEdits(txn, false)
	for _, e := range w.edits {
		if e.TakesBack() {
			result := seen[e.Key].Result
			result.State, result.Message = v1alpha1.EndpointDrifted, takenBackMessage
			w.skipped[e.Key] = result
			w.moves = slices.DeleteFunc(w.moves, func(move publish.Move) bool { return move.Key == e.Key })
			w.effects.Remarks = append(w.effects.Remarks, fmt.Sprintf("%s: left as it is, since it may have been narrowed by hand", e.Key))
			warn(ctx, fmt.Sprintf("%s is %s", e.Key, takenBackMessage))
		}
	}
	w.warnOfReopening(ctx, seen)
	if len(w.skipped) > 0 {
		_, err = txn.Observe(w.forEngine(ctx))
	}
	return err
}

func (w *Write) warnOfReopening(ctx context.Context, seen map[publish.Key]publish.Observation) {
	for _, c := range w.changes {
		if _, skipped := w.skipped[c.Key]; !skipped && c.undoesChangeByHand(seen) {
			warn(ctx, fmt.Sprintf("this write applies the whole of a paused entry, which undoes a change by hand (%s); "+
				"under a hold it would only take away", strings.Join(c.widenings(seen), "; ")))
		}
	}
}

// noteEdits updates the ledger by what has been observed so far. Until the write is stored, it forgets nothing.
func (w *Write) noteEdits(txn *publish.Txn, stored bool) {
	seen := txn.Observed()
	for i := range w.edits {
		e := &w.edits[i]
		e.Found = cmp.Or(e.Found, seen[e.Key].UnderWay, withoutLockdown(e.Key, seen[e.Key]))
		if remembered := e.Remember(); stored || remembered.Before != "" {
			remembered.Owner, remembered.Endpoint = w.owner(), string(e.Key)
			txn.SetEdit(remembered)
		}
	}
}

// reopensOnSync is reopensOnResume for the goals that edits have narrowed, this write included: a sync may bring them back.
func (w *Write) reopensOnSync() (reasons []string) {
	for _, claim := range w.before.Endpoints {
		reasons = append(reasons, w.reopensOnResume(claim)...)
	}
	for _, edit := range w.earlierEdits {
		former := publish.Claim{Key: publish.Key(edit.Endpoint), Goal: publish.Goal(edit.Before)}
		reasons = append(reasons, w.reopensOnResume(former)...)
	}
	return reasons
}
