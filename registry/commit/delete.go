package commit

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cloud-ingress/apiserver/pkg/cluster"
)

// delete only drops the object if its namespace is ending: the lock lives there too, and that end
// must change no exposure.
func (w *Write) delete(ctx context.Context, try attempt) error {
	namespace, err := cluster.Find[corev1.Namespace](ctx, w.path.Client, "", w.Old.GetNamespace())
	switch {
	case err != nil:
		return toStatus(fmt.Errorf("find out whether the namespace is being deleted: %w", err))
	case namespace == nil || namespace.DeletionTimestamp == nil || w.changesSpec():
		return w.publish(ctx, try)
	}
	if err := w.guardNamespaceDeletion(ctx); err != nil {
		return err
	}
	w.stampHold(ctx)
	w.stored, err = w.store(ctx, w.New, w.Old)
	return err
}

func (w *Write) changesSpec() bool {
	if w.New == nil {
		return false
	}
	withOldSpec := clone(w.New)
	w.kind.CopySpec(withOldSpec, w.Old)
	return !sameContent(withOldSpec, w.New)
}

// admitDeletion guards a delete that finalizers turn into an update. It cannot be called off later.
func (w *Write) admitDeletion(ctx context.Context) error {
	if w.New == nil || !w.isDeletion() || w.Old.GetDeletionTimestamp() != nil {
		return nil
	}
	quiet, _ := beginCall(ctx, new([]string))
	preview, err := w.path.Engine.Preview(quiet, w.snapshot)
	if err != nil {
		return err
	}
	deletion := &Write{path: w.path, kind: w.kind, key: w.key, snapshot: w.snapshot, Old: w.Old}
	return deletion.admit(quiet, preview)
}

func (w *Write) isDeletion() bool {
	return w.Old != nil && (w.New == nil || w.New.GetDeletionTimestamp() != nil)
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
