package commit

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// find returns nil if there is no such object.
func (k *kindStore) find(ctx context.Context, key string) (v1alpha1.Object, error) {
	object := k.New()
	switch err := k.store.Get(ctx, key, storage.GetOptions{}, object); {
	case storage.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return object, nil
}

// store makes the backing write, on the condition that the object is still the
// one read. It returns the object as stored or, for a delete, as it last was.
func (w *Write) store(ctx context.Context, object, read v1alpha1.Object) (v1alpha1.Object, error) {
	out := w.kind.New()
	if read == nil {
		return out, w.kind.store.Create(ctx, w.key, object, out, 0)
	}
	unchanged := &storage.Preconditions{ResourceVersion: new(read.GetResourceVersion())}
	if object == nil {
		return out, w.kind.store.Delete(ctx, w.key, out, unchanged, storage.ValidateAllObjectFunc, nil, storage.DeleteOptions{})
	}
	replace := func(runtime.Object, storage.ResponseMeta) (runtime.Object, *uint64, error) {
		return object, nil, nil
	}
	return out, w.kind.store.GuaranteedUpdate(ctx, w.key, out, false, unchanged, replace, nil)
}

// commit stores the object and, whatever the host answers, finds out whether it
// did. It tries twice, since the alternative may be to rebuild a balancer.
func (w *Write) commit(ctx context.Context, object v1alpha1.Object) (err error) {
	if object != nil {
		w.path.uids.Store(w.owner(), object.GetUID())
	}
	read := w.Old
	for range 2 {
		deadline, _ := ctx.Deadline()
		sending, cancel := context.WithTimeout(ctx, time.Until(deadline)/3)
		w.stored, err = w.store(sending, clone(object), read)
		cancel()
		if err == nil {
			return nil
		}
		var fenceErr error
		if fenceErr = w.kind.store.Fence(ctx, w.key); fenceErr == nil {
			read, fenceErr = w.kind.find(ctx, w.key)
		}
		switch {
		case fenceErr != nil:
			return fmt.Errorf("%w: %w", publish.ErrOutcomeUnknown, err)
		case sameContent(read, object):
			w.stored = read
			if read == nil {
				w.stored = w.Old
			}
			return nil
		case !sameContent(read, w.Old):
			return fmt.Errorf("its backing object was changed by someone other than the server: %w", err)
		}
	}
	return fmt.Errorf("the object could not be stored: %w", err)
}
