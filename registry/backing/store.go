// Package backing implements k8s.io/apiserver's storage.Interface on the host's API, so that the
// server needs no etcd of its own. Each object is the payload of one cluster-scoped StoredObject,
// whose resourceVersion it shares.
//
// Every write is conditional on a resourceVersion, a create included. That lets Fence make sure
// that a write whose outcome is unknown will not land later.
package backing

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/storage"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Store holds the objects of one namespaced resource. It caches nothing, and ignores times to live.
type Store struct {
	client    client.WithWatch
	resource  schema.GroupResource
	codec     runtime.Codec
	newFunc   func() runtime.Object
	versioner storage.APIObjectVersioner
}

var _ storage.Interface = (*Store)(nil)

// New returns a store for keys of the form that Key gives. The client must be uncached, and the
// codec must write JSON.
func New(c client.WithWatch, resource schema.GroupResource, codec runtime.Codec, newFunc func() runtime.Object) *Store {
	return &Store{client: c, resource: resource, codec: codec, newFunc: newFunc}
}

// Versioner implements storage.Interface.
func (s *Store) Versioner() storage.Versioner { return s.versioner }

// Stats counts the stored objects, readable or not.
func (s *Store) Stats(ctx context.Context) (storage.Stats, error) {
	found, err := s.snapshot(ctx, s.everything(), 0)
	if err != nil {
		return storage.Stats{}, err
	}
	return storage.Stats{ObjectCount: int64(len(found.entries) + len(found.unreadable))}, nil
}

// GetCurrentResourceVersion returns the host's latest revision.
func (s *Store) GetCurrentResourceVersion(ctx context.Context) (uint64, error) {
	_, revision, err := s.listBacking(ctx, client.Limit(1))
	return revision, err
}

// ReadinessCheck always passes: there is no cache to fill.
func (s *Store) ReadinessCheck() error { return nil }

// RequestWatchProgress is not supported. Only the library's watch cache calls it.
func (s *Store) RequestWatchProgress(context.Context) error { return errors.ErrUnsupported }

// EnableResourceSizeEstimation does nothing: Stats reports no sizes.
func (s *Store) EnableResourceSizeEstimation(storage.KeysFunc) error { return nil }

// CompactRevision returns 0, for unknown: the host does not tell.
func (s *Store) CompactRevision() int64 { return 0 }
