package publish

import (
	"cmp"

	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
)

// Goals can be as large as objects, and an emergency must be able to save the ledger. These count the
// bytes of goals and memories, and leave room below etcd's limit for their escaping and for the history.
const (
	// shedAbove is the size from which the ledger leaves out the goals that stored specs give.
	shedAbove = 128 << 10
	// refuseAbove is the size from which it takes no more ordinary work.
	refuseAbove = 512 << 10
)

func sizeOf(l *storagev1.Ledger) (size int) {
	for _, entry := range l.Dirty {
		size += len(entry.Unclaimed) + len(entry.WhilePaused.Goal)
	}
	for _, memory := range l.Memory {
		size += len(memory)
	}
	return size
}

// toStore is the ledger as it is saved. What it sheds, syncGoals puts back for as long as the object exists.
func (l *ledger) toStore() *storagev1.Ledger {
	if sizeOf(l.Ledger) <= shedAbove {
		return l.Ledger
	}
	shed := l.DeepCopy()
	for key, entry := range shed.Dirty {
		if goal, enforced := l.enforced[Key(key)]; enforced && entry.Unclaimed == cmp.Or(entry.WhilePaused.Goal, string(goal)) {
			entry.Unclaimed = ""
			shed.Dirty[key] = entry
		}
	}
	return shed
}

// checkRoom lets through whatever makes a full ledger no larger.
func (l *ledger) checkRoom() error {
	if sizeOf(l.toStore()) <= max(refuseAbove, sizeOf(l.saved)) {
		return nil
	}
	return Refusef("the ledger is full of unfinished work; wait until the objects are Ready, or remove what keeps them " +
		"pending. To close something now, set a hold: kubectl cloudingress private --hold REASON")
}
