package commit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/warning"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/api"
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
		warn(ctx, fmt.Sprintf("plan, step %d: %s", i+1, sentence))
	}
	warn(ctx, warnings...)
	if w.stored = w.observed(w.New, found); w.stored == nil {
		w.stored = clone(w.Old)
	}
	w.stored.Observed().Plan = plan
	return nil
}

// weigh compares the goals of the old object and the new, and lists the moves between them.
func (w *Write) weigh(parting map[publish.Key]publish.Goal) (err error) {
	if old := w.snapshot.find(w.owner()); old != nil {
		w.before = old.claims
	}
	if w.Old == nil && w.snapshot.count(w.kind) >= MaxObjects {
		return w.forbid("there are already %d objects of this kind, which is the limit; delete one that claims nothing", MaxObjects)
	}
	if w.New != nil {
		if w.after, err = w.kind.Claims(w.New, w.snapshot.facts, w.snapshot.now); err != nil {
			return err
		}
	}
	for _, claim := range w.after.Endpoints {
		old, had := w.before.on(claim.Key)
		holder, held := publish.Holder(w.snapshot.Objects(), claim.Key)
		changed := !had || old.Goal != claim.Goal
		switch taken := held && holder != w.owner(); {
		case taken && changed && !claim.Yields:
			return publish.Refusef("%s is already claimed by %s; change it there, or drop it there first", claim.Key, holder)
		case !taken && (changed || w.setsHold() && claim.Scope == v1alpha1.Internal):
			w.moves = append(w.moves, publish.Move{Key: claim.Key, Goal: claim.Goal, Parting: had && claim.Yields, Urgent: w.isUrgent(claim, had && !old.Yields)})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(parting)) {
		_, kept := w.after.on(key)
		if holder, _ := publish.Holder(w.snapshot.Objects(), key); !kept && holder == w.owner() {
			w.moves = append(w.moves, publish.Move{Key: key, Goal: parting[key], Parting: true, Urgent: w.setsHold()})
		}
	}
	// Closing the API is the one step before the commit that takes minutes to undo.
	if i := slices.IndexFunc(w.moves, func(move publish.Move) bool { return move.Key == api.Family }); i >= 0 {
		last := w.moves[i]
		w.moves = append(slices.Delete(w.moves, i, i+1), last)
	}
	return nil
}

// abandoned calls off an opening of the API that the write stops asking for.
// Otherwise it might succeed days later, with no object to show for it.
func (w *Write) abandoned() []publish.Key {
	for _, claim := range w.released() {
		if status, _ := w.snapshot.find(w.owner()).lastStatus(claim.Key); claim.Key == api.Family && claim.Scope == v1alpha1.External && status.Scope == v1alpha1.Internal {
			return []publish.Key{claim.Key}
		}
	}
	return nil
}

// isUrgent reports whether the guards can pass a move of an emergency without seeing the endpoint.
func (w *Write) isUrgent(claim publish.Claim, wasClaimed bool) bool {
	return w.setsHold() && (claim.Scope == v1alpha1.Internal || claim.Yields || wasClaimed && !v1alpha1.IsPaused(w.Old))
}

func (c Claims) on(key publish.Key) (publish.Claim, bool) {
	i := slices.IndexFunc(c.Endpoints, func(claim publish.Claim) bool { return claim.Key == key })
	if i < 0 {
		return publish.Claim{}, false
	}
	return c.Endpoints[i], true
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

func (w *Write) isDeletion() bool {
	return w.Old != nil && (w.New == nil || w.New.GetDeletionTimestamp() != nil)
}

func annotation(object v1alpha1.Object, name string) string {
	if object == nil {
		return ""
	}
	return object.GetAnnotations()[name]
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
