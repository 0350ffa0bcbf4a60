package publish

import (
	"fmt"
	"slices"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
)

// The history's bounds keep the Ledger far below etcd's limit on an object.
const (
	// MaxHistory is how many entries are kept, for all objects together.
	MaxHistory = 64

	maxChanges       = 12
	maxChangeLength  = 200
	maxMessageLength = 800
)

// record adds to the history. A retried refusal takes one entry, and refusals
// and repairs together at most half, so neither can push out who changed what.
func (l *ledger) record(record storagev1.Record) {
	record = abridged(record)
	for i, last := range slices.Backward(l.History) {
		if last.Owner != record.Owner {
			continue
		}
		if last.User == record.User && last.Action == record.Action && last.Outcome == record.Outcome && slices.Equal(last.Changes, record.Changes) {
			record.Count = max(last.Count, 1) + 1
			l.History = slices.Delete(l.History, i, i+1)
		}
		break
	}
	l.History = append(l.History, record)
	if len(l.History) > MaxHistory {
		oldest := 0
		if accepted := slices.DeleteFunc(slices.Clone(l.History), isMinor); len(accepted) <= MaxHistory/2 {
			oldest = slices.IndexFunc(l.History, isMinor)
		}
		l.History = slices.Delete(l.History, oldest, oldest+1)
	}
}

func isMinor(r storagev1.Record) bool {
	return r.Action == ActionRepair || r.Outcome == v1alpha1.OutcomeRefused || r.Outcome == v1alpha1.OutcomeUndone
}

func abridged(record storagev1.Record) storagev1.Record {
	record.Message = cut(record.Message, maxMessageLength)
	record.Changes = slices.Clone(record.Changes)
	if extra := len(record.Changes) - maxChanges; extra > 0 {
		record.Changes = append(record.Changes[:maxChanges], fmt.Sprintf("and %d more", extra))
	}
	for i, change := range record.Changes {
		record.Changes[i] = cut(change, maxChangeLength)
	}
	return record
}

func cut(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-3]) + "..."
	}
	return text
}
