package commit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/klog/v2"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/endpoint"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/admin"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/api"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// lockDown creates a Lockdown. Unlike every other write, it is stored and closes the API before it has the lock.
func (w *Write) lockDown(ctx context.Context) error {
	request := ctx
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), w.path.Budget/4)
	defer cancel()

	// Store. What cannot be read only costs the shortcut.
	before, ledger := w.path.readUnlocked(ctx)
	if before != nil && before.count(w.kind) >= MaxObjects {
		return toStatus(w.tooManyObjects())
	}
	if err := w.storeLockdown(ctx); err != nil {
		return err
	}

	// Close the API, if the ledger knows its balancer. The lock's holder is asked to give way meanwhile.
	unconfirmed := make(chan []publish.Key, 1)
	go func() {
		defer close(unconfirmed)
		unconfirmed <- w.path.closeFromMemory(ctx, before, ledger)
	}()
	defer func() { <-unconfirmed }()

	// Check that under the lock, and close the rest.
	if err := w.closeUnderLock(request, unconfirmed); err != nil {
		warn(ctx, fmt.Sprintf("the Lockdown is stored, and closing is pending: %v; repair will keep trying", err))
	}
	return nil
}

// closeFromMemory returns the endpoints that it may have changed.
func (p *Path) closeFromMemory(ctx context.Context, s *snapshot, ledger *storagev1.Ledger) []publish.Key {
	if s == nil || ledger == nil || !s.enforcesAPI() || p.CloseAPILast {
		return nil
	}
	sent, err := api.CloseAtOnce(p.Engine.ForEmergency(ctx), p.Connections.For(s.facts), ledger.Memory[api.Family])
	if err != nil {
		klog.ErrorS(err, "Could not close the API from memory; it is read first")
	} else if !sent {
		return nil
	}
	return []publish.Key{api.Family}
}

// readUnlocked reads the stored objects and the ledger without the lock. Either is nil if that fails.
func (p *Path) readUnlocked(ctx context.Context) (s *snapshot, ledger *storagev1.Ledger) {
	ctx, cancel := context.WithTimeout(ctx, listingTimeout)
	defer cancel()
	var reads errgroup.Group
	reads.Go(func() (err error) { s, err = p.read(ctx); return err })
	reads.Go(func() (err error) { ledger, err = publish.ReadLedger(ctx, p.Client); return err })
	if err := reads.Wait(); err != nil {
		klog.ErrorS(err, "Could not read the state before a Lockdown")
	}
	return s, ledger
}

// enforcesAPI reports whether a spec will say what becomes of the API afterwards. If none will, it must be observed first.
func (s *snapshot) enforcesAPI() bool {
	return slices.ContainsFunc(s.entries, func(e *entry) bool {
		_, claims := e.claims.on(api.Family)
		return claims && !isPaused(e.object)
	})
}

func (w *Write) storeLockdown(ctx context.Context) (err error) {
	w.stampHold(ctx)
	closing := []v1alpha1.EndpointStatus{{Name: "cluster", State: v1alpha1.EndpointPending, Message: "closing"}}
	w.New.SetConditions(conditionsOf(w.New, closing, nil))
	switch w.stored, err = w.store(ctx, clone(w.New), nil); {
	case err == nil || storage.IsExist(err):
		return err
	default:
		// This finds out whether the first attempt landed, and tries again if not.
		return toStatus(w.commit(ctx, w.New))
	}
}

func (w *Write) closeUnderLock(ctx context.Context, unconfirmed <-chan []publish.Key) error {
	// The deadline of the request still counts, but not a client that has left.
	waiting, cancel := withoutCancel(ctx)
	defer cancel()
	txn, err := w.path.Engine.AcquireFirst(waiting)
	if err != nil {
		return err
	}
	defer txn.End()
	loading, cancel := txn.Within(0.5)
	defer cancel()
	if w.snapshot, err = w.path.load(loading); err != nil {
		return err
	}
	if txn.Follow(w.snapshot); w.snapshot.lockdown == nil {
		return nil // It has been deleted already.
	}
	if w.effects, err = effectsOf(ctx, w); err != nil {
		return err
	}
	w.warnOfLockdown(ctx)
	keys := w.snapshot.lockdown.keys
	if last := len(keys) - 1; w.path.CloseAPILast && slices.Contains(keys, api.Family) {
		txn.Enforce(w.record(ctx), keys[:last])
		txn.FinishWithin(0.5)
		txn.WriteStatus(w.snapshot.Report)
		keys = keys[last:]
	}
	txn.Enforce(w.record(ctx), keys, <-unconfirmed...)
	txn.Finish()
	warn(ctx, txn.Conclude(txn.WriteStatus(w.updateEveryStatus))...)
	return nil
}

func withoutCancel(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithDeadline(context.WithoutCancel(ctx), deadline)
	}
	return context.WithoutCancel(ctx), func() {}
}

// warnOfLockdown says what would have refused another write. It goes by status, since a Lockdown waits for nothing.
func (w *Write) warnOfLockdown(ctx context.Context) {
	if err := w.snapshot.lockdown.listErr; err != nil {
		warn(ctx, fmt.Sprintf("routers may still be public, because not all could be listed: %v; repair will keep trying", err))
	}
	seen := w.snapshot.lastObserved()
	works := func(claim publish.Claim) bool { return seen[claim.Key].Serving() }
	if slices.Contains(w.snapshot.lockdown.keys, api.Family) && !slices.ContainsFunc(w.Claimed(admin.Family), works) {
		warn(ctx, "this may lock everyone out: no admin endpoint is working, so the API will be reachable only from the cluster's network")
	}
}

// applyLockdown has the Txn go on as if this write of a Lockdown were stored: it closes what a new one
// covers, or reopens what the last one leaves. For any other write it does nothing.
func (w *Write) applyLockdown(ctx context.Context, txn *publish.Txn) {
	if !isLockdown(w.owner()) || w.Old != nil && w.New != nil {
		return
	}
	after := *w.snapshot
	after.entries = slices.DeleteFunc(slices.Clone(after.entries), func(e *entry) bool { return e.owner() == w.owner() })
	if w.New != nil {
		after.entries = append(after.entries, &entry{kind: w.kind, object: w.New})
	}
	after.resolve(ctx, w.path)
	w.snapshot = &after
	txn.Follow(w.snapshot)
	switch {
	case w.New != nil:
		w.warnOfLockdown(ctx)
		txn.Enforce(w.record(ctx), after.lockdown.keys)
	case after.lockdown != nil:
		warn(ctx, fmt.Sprintf("the cluster stays closed: there is still %s", after.lockdown))
	default:
		txn.Enforce(w.record(ctx), slices.SortedFunc(slices.Values(txn.Reopened()), inWriteOrder))
	}
}

// updateEveryStatus is for a Lockdown, whose endpoints are other objects' too.
func (w *Write) updateEveryStatus(ctx context.Context, found publish.Findings) error {
	current, err := w.path.load(ctx)
	if err != nil {
		return err
	}
	if err := current.Report(ctx, found); err != nil || w.New == nil {
		return err
	}
	stored, err := w.kind.find(ctx, w.key)
	if stored != nil {
		w.stored = stored
	}
	return err
}

// guardLockdown refuses what would widen the API or a router once the Lockdown has ended.
func (w *Write) guardLockdown(seen map[publish.Key]publish.Observation) error {
	if w.snapshot.lockdown == nil {
		return nil
	}
	var reasons []string
	for _, c := range w.changes {
		if endpoint.IsLockable(c.Key) {
			reasons = append(reasons, c.widenings(seen)...)
		}
	}
	for _, claim := range w.after.Endpoints {
		if endpoint.IsLockable(claim.Key) {
			reasons = append(reasons, w.reopensOnResume(claim)...)
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	return w.forbid(v1alpha1.CauseLockdown, "the cluster is closed by %s. This write would widen exposure (%s); "+
		"end the Lockdown first, with: kubectl cloudingress reopen", w.snapshot.lockdown, strings.Join(reasons, "; "))
}

// guardNamespaceDeletion lets a Lockdown go with its namespace only when that reopens nothing.
func (w *Write) guardNamespaceDeletion(ctx context.Context) error {
	if !isLockdown(w.owner()) || w.New != nil {
		return nil
	}
	s, err := w.path.read(ctx)
	if err != nil {
		return toStatus(err)
	}
	if slices.ContainsFunc(s.entries, func(e *entry) bool { return !isLockdown(e.owner()) }) {
		return apierrors.NewTooManyRequests("the Lockdown goes last, or the other objects would reopen the cluster", retryAfterSeconds)
	}
	return toStatus(w.path.Engine.CancelReopening(ctx))
}
