package publish

import (
	"cmp"
	"slices"

	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
)

// maxEditsSize bounds the ledger's Edits, in bytes of JSON.
const maxEditsSize = 64 << 10

// Edits are what the ledger remembers of an object's writes that a sync may yet take back.
func (t *Txn) Edits(owner Owner) []storagev1.Edit {
	return slices.DeleteFunc(slices.Clone(t.ledger.Edits), func(edit storagev1.Edit) bool { return edit.Owner != owner })
}

// SetEdit replaces the one with that owner and endpoint, or removes it if Before is empty. The oldest make room.
func (t *Txn) SetEdit(edit storagev1.Edit) {
	l := t.ledger
	if slices.Contains(l.Edits, edit) {
		return
	}
	l.Edits = slices.DeleteFunc(l.Edits, func(e storagev1.Edit) bool { return e.Owner == edit.Owner && e.Endpoint == edit.Endpoint })
	if edit.Before == "" || len(encode(edit)) > maxEditsSize/2 {
		return
	}
	l.Edits = append(l.Edits, edit)
	for len(encode(l.Edits)) > maxEditsSize {
		l.Edits = l.Edits[1:]
	}
}

// forgetEdits drops those that were taken back or never stored, and those whose object has gone or been resumed.
func (l *ledger) forgetEdits(objects []Object) {
	l.Edits = slices.DeleteFunc(l.Edits, func(edit storagev1.Edit) bool {
		i := slices.IndexFunc(objects, func(o Object) bool { return o.Owner == edit.Owner })
		if i < 0 || edit.ByHand && !objects[i].Paused && !objects[i].Opaque {
			return true
		}
		return slices.ContainsFunc(objects[i].Claims, func(claim Claim) bool {
			return claim.Key == Key(edit.Endpoint) && cmp.Or(claim.Paused, claim.Goal) == Goal(edit.Before)
		})
	})
}
