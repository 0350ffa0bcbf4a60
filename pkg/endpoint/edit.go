package endpoint

import (
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Edit is a change as a later sync would see it. A write to a paused object applies the whole of each entry that it
// changes. So a sync that takes back a responder's edit would reopen what was closed by hand, and no other sync would.
type Edit struct {
	Key publish.Key
	// Old and New are the specs' goals. Either is "" if the object does not claim the endpoint.
	Old, New publish.Goal
	// Earlier is what the ledger remembers of the writes before this one.
	Earlier storagev1.Edit
	// Found is the endpoint before the write, or "" if it was not observed.
	Found publish.Goal
	// Paused is true if the old spec is not enforced, and Held if the write can add nothing to what is live.
	Paused, Held bool
	// Removes is true if the write takes the endpoint away, and Grants if it adds or prolongs temporary access.
	Removes, Grants bool
	// Widens is true if the write admits more than its baseline, so that a publisher has asked for it.
	Widens bool
}

// TakesBack reports whether the write only undoes earlier edits, and would reopen what was closed by hand.
func (e Edit) TakesBack() bool {
	if !e.Paused || !e.reopens() || e.Earlier.Before == "" || !e.isWithin(e.Earlier.Before) {
		return false
	}
	bySpecs := Change{Key: e.Key, Old: Spec{Goal: e.Old}, New: Spec{Goal: e.New}}.Assess(e.Found)
	onlyWidens := len(bySpecs.Widens) > 0 && !bySpecs.Narrows && !e.Grants
	onlyUndoes := string(e.New) == e.Earlier.Before || onlyWidens
	return onlyUndoes && (e.Earlier.ByHand || e.findsNarrowed())
}

// Remember gives the entry that takes the place of Earlier, without its owner and endpoint. It may be empty.
func (e Edit) Remember() storagev1.Edit {
	edit := storagev1.Edit{Before: string(e.Old)}
	if e.Earlier.Before != "" {
		edit.Before, edit.ByHand = e.Earlier.Before, e.Earlier.ByHand
	}
	edit.ByHand = edit.ByHand || e.findsNarrowed() && (!e.reopens() || e.TakesBack())
	goesBeyond := e.Widens && !e.isWithin(edit.Before) || e.Grants && e.reopens()
	if string(e.New) == edit.Before || edit.Before == "" || goesBeyond {
		return storagev1.Edit{}
	}
	return edit
}

func (e Edit) isWithin(before string) bool {
	change := Change{Key: e.Key, Old: Spec{Goal: publish.Goal(before)}, New: Spec{Goal: e.New}}
	return e.New == "" || len(change.Assess("").Widens) == 0
}

func (e Edit) reopens() bool { return !e.Held && e.Found != "" && lacks(e.Key, e.Found, e.New, e.Old) }

// findsNarrowed reports whether someone may have narrowed the endpoint since the object's last write.
func (e Edit) findsNarrowed() bool {
	switch {
	case !e.Paused:
		return false
	case e.Found == "":
		return e.New != "" || e.Removes // One that is only let go of will still show it when it is next claimed.
	case e.Old == "":
		before := publish.Goal(e.Earlier.Before)
		return !Removes(e.Key, e.Found) && lacks(e.Key, e.Found, before, before)
	}
	return lacks(e.Key, e.Found, e.Old, e.Old)
}
