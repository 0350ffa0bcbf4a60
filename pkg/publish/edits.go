package publish

import (
	"cmp"
	"maps"
	"slices"

	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
)

// maxEditsSize bounds the goals that the ledger keeps in its Edits, in bytes.
const maxEditsSize = 64 << 10

// Edits are what the ledger remembers of the writes that a sync may yet take back, by endpoint.
func (t *Txn) Edits() map[string]storagev1.Edit { return maps.Clone(t.ledger.Edits) }

// SetEdit replaces one of them. The zero Edit, or one that does not fit, removes it.
func (t *Txn) SetEdit(key Key, edit storagev1.Edit) {
	l := t.ledger
	delete(l.Edits, string(key))
	size := len(edit.Before)
	for _, other := range l.Edits {
		size += len(other.Before)
	}
	if edit.Before == "" || size > maxEditsSize {
		return
	}
	if l.Edits == nil {
		l.Edits = map[string]storagev1.Edit{}
	}
	l.Edits[string(key)] = edit
}

// forgetEdits drops those that were taken back or never stored, and those whose object has gone or been resumed.
func (l *ledger) forgetEdits(objects []Object) {
	maps.DeleteFunc(l.Edits, func(name string, edit storagev1.Edit) bool {
		i := slices.IndexFunc(objects, func(o Object) bool { return o.Owner == edit.Owner })
		if i < 0 || edit.ByHand && !objects[i].Paused && !objects[i].Opaque {
			return true
		}
		return slices.ContainsFunc(objects[i].Claims, func(claim Claim) bool {
			return claim.Key == Key(name) && cmp.Or(claim.Paused, claim.Goal) == Goal(edit.Before)
		})
	})
}
