package commit

import (
	"context"
	"time"

	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/warning"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/endpoint"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Write is one create, update or delete, admitted and valid.
type Write struct {
	// Old is nil on a create, and New on a delete.
	Old, New v1alpha1.Object

	path     *Path
	kind     *kindStore
	key      string
	snapshot *snapshot

	// These are set by diff.
	effects       Effects
	before, after Claims
	changes       []change
	moves         []publish.Move
	// emergency is true of a write that sets a hold, or that narrows under a hold or a Lockdown.
	emergency bool

	// earlierEdits are the ledger's, as the write found them.
	earlierEdits []storagev1.Edit
	// These are set by skipTakebacks.
	edits   []endpoint.Edit
	skipped map[publish.Key]publish.Result

	// stored is the reply.
	stored v1alpha1.Object
}

// Effects are what only the kind knows about a write.
type Effects struct {
	// Released has the goals of endpoints that the object releases. One without an entry is left as it is.
	Released map[publish.Key]publish.Goal
	// Widens lists ways of widening exposure that neither the goals nor the Schedule show.
	Widens []string
	// Remarks are changes for the history that no goal shows.
	Remarks []string
	// LocksOut says how the write takes away the last way in, if it does, given these Dependencies.
	LocksOut     func(map[publish.Key]publish.Observation) string
	Dependencies []publish.Claim
	// OverridesInEmergency lets an emergency past LocksOut with a warning. A write that sets a hold always passes.
	OverridesInEmergency bool
}

// Facts describe the cluster.
func (w *Write) Facts() cluster.Facts { return w.snapshot.facts }

// Now is the instant at which the goals are worked out.
func (w *Write) Now() time.Time { return w.snapshot.now }

// LockedDown reports whether a Lockdown exists, so that the API is to be taken as private.
func (w *Write) LockedDown() bool { return w.snapshot.lockdown != nil }

// Claimed lists the claims that the other stored objects make on a family of endpoints.
func (w *Write) Claimed(family string) []publish.Claim {
	var claims []publish.Claim
	for _, object := range w.snapshot.Objects() {
		for _, claim := range object.Claims {
			if claim.Key.Family() == family && object.Owner != w.owner() {
				claims = append(claims, claim)
			}
		}
	}
	return claims
}

func (w *Write) observed(object v1alpha1.Object, found publish.Findings) v1alpha1.Object {
	if object == nil {
		return nil
	}
	e := &entry{kind: w.kind, object: object, claims: w.after}
	return w.snapshot.observed(e, w.withUnsettled(e, found))
}

func (w *Write) updateStatus(ctx context.Context, found publish.Findings) error {
	switch {
	case isLockdown(w.owner()):
		return w.updateEveryStatus(ctx, found)
	case w.New == nil:
		return nil
	}
	updated := w.observed(w.stored, found)
	if sameContent(updated, w.stored) {
		return nil
	}
	stored, err := w.store(ctx, updated, w.stored)
	if err == nil {
		w.stored = stored
	}
	return err
}

func (w *Write) owner() publish.Owner {
	if w.New != nil {
		return w.kind.ownerOf(w.New)
	}
	return w.kind.ownerOf(w.Old)
}

func userName(ctx context.Context) string {
	if user, ok := request.UserFrom(ctx); ok {
		return user.GetName()
	}
	return ""
}

func warn(ctx context.Context, warnings ...string) {
	for _, text := range warnings {
		warning.AddWarning(ctx, "", text)
	}
}
