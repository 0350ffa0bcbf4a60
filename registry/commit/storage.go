package commit

import (
	"context"
	"reflect"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/metrics"
	"github.com/cloud-ingress/apiserver/registry/backing"
)

// publishingStorage decorates the backing store. It is the one place that sees
// the old and the new object after admission and validation, for every verb.
type publishingStorage struct {
	*backing.Store
	path *Path
	kind *kindStore
}

// attempt works out what a write makes of the current object. For either, nil is "no object".
type attempt func(current v1alpha1.Object) (v1alpha1.Object, error)

func (s *publishingStorage) Create(ctx context.Context, key string, obj, out runtime.Object, _ uint64) error {
	if As[v1alpha1.Object](obj).GetResourceVersion() != "" {
		return apierrors.NewBadRequest("metadata.resourceVersion must not be set on a new object")
	}
	return s.write(ctx, key, out, func(current v1alpha1.Object) (v1alpha1.Object, error) {
		if current != nil {
			return nil, storage.NewKeyExistsError(key, 0)
		}
		return clone(As[v1alpha1.Object](obj)), nil
	})
}

func (s *publishingStorage) GuaranteedUpdate(ctx context.Context, key string, out runtime.Object, ignoreNotFound bool,
	preconditions *storage.Preconditions, tryUpdate storage.UpdateFunc, _ runtime.Object,
) error {
	return s.write(ctx, key, out, func(current v1alpha1.Object) (v1alpha1.Object, error) {
		callOf(ctx).exists = current != nil
		if current == nil && !ignoreNotFound {
			return nil, storage.NewKeyNotFoundError(key, 0)
		}
		if current == nil {
			current = s.kind.New()
		}
		version, err := s.Versioner().ObjectResourceVersion(current)
		if err != nil {
			return nil, err
		}
		if err := preconditions.Check(key, current); err != nil {
			return nil, err
		}
		updated, _, err := tryUpdate(clone(current), storage.ResponseMeta{ResourceVersion: version})
		if err != nil {
			return nil, err
		}
		return As[v1alpha1.Object](updated), nil
	})
}

func (s *publishingStorage) Delete(ctx context.Context, key string, out runtime.Object, preconditions *storage.Preconditions,
	validate storage.ValidateObjectFunc, _ runtime.Object, _ storage.DeleteOptions,
) error {
	return s.write(ctx, key, out, func(current v1alpha1.Object) (v1alpha1.Object, error) {
		if current == nil {
			return nil, storage.NewKeyNotFoundError(key, 0)
		}
		if err := preconditions.Check(key, current); err != nil {
			return nil, err
		}
		return nil, validate(ctx, current)
	})
}

// write first tries without the lock, so that what is refused, or changes nothing, never waits for it.
func (s *publishingStorage) write(ctx context.Context, key string, out runtime.Object, try attempt) error {
	w := &Write{path: s.path, kind: s.kind, key: key}
	unchanged, err := w.computeUpdate(ctx, try)
	switch {
	case err != nil || unchanged:
	case callOf(ctx).dryRun:
		err = toStatus(w.dryRun(ctx))
	case w.isDeletion():
		err = w.delete(ctx, try)
	default:
		err = w.publish(ctx, try)
	}
	if err == nil {
		w.warnUnenforced(ctx)
		reflect.ValueOf(out).Elem().Set(reflect.ValueOf(w.stored).Elem())
	} else if !w.emergency {
		postponeRetry(err, s.path.Engine.RetryAfter())
	}
	return err
}

// computeUpdate reads the object and works out the new one. It reports whether they are the same.
func (w *Write) computeUpdate(ctx context.Context, try attempt) (unchanged bool, err error) {
	if w.Old, err = w.kind.find(ctx, w.key); err != nil {
		return false, err
	}
	if w.New, err = try(w.Old); err != nil {
		return false, err
	}
	w.stored = w.Old
	if w.New == nil {
		return false, nil
	}
	if w.Old == nil && w.New.GetNamespace() != w.path.Namespace {
		return false, w.forbid(v1alpha1.CauseWrongNamespace, "objects of this kind can be created only in the namespace %s", w.path.Namespace)
	}
	if w.Old != nil && sameContent(withoutManagerTimes(w.Old), withoutManagerTimes(w.New)) {
		w.warnUnchanged(ctx)
		return true, nil
	}
	return false, w.checkSize()
}

func (w *Write) publish(ctx context.Context, try attempt) error {
	start := time.Now()
	var err error
	if w.createsLockdown() {
		err = w.lockDown(ctx)
	} else {
		err = w.transact(ctx, try)
	}
	metrics.Write(w.kind.Names().Resource, w.action(), strconv.Itoa(codeOf(err)), time.Since(start))
	return err
}
