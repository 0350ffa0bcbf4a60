package commit

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/warning"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Write is one create, update or delete, admitted and valid.
type Write struct {
	// Old is nil on a create, and New on a delete.
	Old, New v1alpha1.Object

	path *Path
	kind *kindStore
	key  string
	// txn is nil in a dry run.
	txn      *publish.Txn
	snapshot *snapshot

	before, after Claims
	moves         []publish.Move
	// remarks are changes for the history that no move shows.
	remarks []string
	// recorded is true once the engine answers for the history.
	recorded bool
	// stored is the reply.
	stored v1alpha1.Object
}

// Intent is what only the kind knows about a write.
type Intent struct {
	// Parting holds the goals of endpoints that the object gives up. One without an entry is left as it is.
	Parting map[publish.Key]publish.Goal
	// Widens lists ways of widening exposure that the goals do not show.
	Widens []string
	// LocksOut says how the write takes away the last way in, if it does, given these Witnesses.
	LocksOut  func(map[publish.Key]publish.Sighting) string
	Witnesses []publish.Claim
}

// Facts describe the cluster.
func (w *Write) Facts() cluster.Facts { return w.snapshot.facts }

// Now is the instant at which the goals are worked out.
func (w *Write) Now() time.Time { return w.snapshot.now }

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

// Apply brings the world to the new object and stores it. In a dry run it only plans.
func (w *Write) Apply(ctx context.Context, intent Intent) error {
	w.remarks = intent.Widens
	if err := w.weigh(intent.Parting); err != nil {
		return err
	}
	// What the specs alone forbid is refused before the cloud is asked anything.
	if err := w.guard(ctx, intent, nil); err != nil {
		return err
	}
	w.stampHold(ctx)
	write := publish.Write{
		Record: w.record(ctx), Moves: w.moves, Abandons: w.abandoned(), Emergency: w.setsHold(),
		Vet: func(_ context.Context, seen map[publish.Key]publish.Sighting) error {
			if err := w.guard(ctx, intent, seen); err != nil {
				return err
			}
			return w.guardLockout(ctx, intent, seen)
		},
		Commit: func(locked context.Context, found publish.Findings) error {
			w.warnUnsettled(ctx, found)
			return w.commit(locked, w.observed(w.New, found))
		},
		Report: w.report,
	}
	if !write.Emergency {
		write.Witnesses = intent.Witnesses
	}
	if len(w.moves) > 0 {
		warn(ctx, w.after.Warnings...)
	}
	if w.txn == nil {
		return w.plan(ctx, write)
	}
	w.recorded = true
	if w.New != nil {
		w.path.uids.Store(w.owner(), w.New.GetUID())
	}
	warnings, err := w.txn.Apply(write)
	warn(ctx, warnings...)
	return err
}

func (w *Write) plan(ctx context.Context, write publish.Write) error {
	plan, warnings, found, err := w.path.Engine.DryRun(ctx, w.snapshot, write)
	if err != nil {
		return err
	}
	for i, sentence := range plan {
		warn(ctx, fmt.Sprintf("%s%d: %s", v1alpha1.PlanWarningPrefix, i+1, sentence))
	}
	warn(ctx, warnings...)
	if w.stored = w.observed(w.New, found); w.stored == nil {
		w.stored = clone(w.Old)
	}
	w.stored.Observed().Plan = plan
	return nil
}

func (w *Write) observed(object v1alpha1.Object, found publish.Findings) v1alpha1.Object {
	if object == nil {
		return nil
	}
	e := &entry{kind: w.kind, object: object, claims: w.after}
	return w.snapshot.observed(e, w.withUnsettled(e, found))
}

func (w *Write) report(ctx context.Context, found publish.Findings) error {
	if w.New == nil {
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
