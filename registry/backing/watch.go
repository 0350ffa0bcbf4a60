package backing

import (
	"context"
	"errors"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/util/flowcontrol"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
)

// Watch implements storage.Interface, with one watch on the host for each call. Unreadable objects
// are skipped. An object that starts or stops matching the label selector is added or deleted.
// A field selector must use only fields that never change.
func (s *Store) Watch(ctx context.Context, key string, opts storage.ListOptions) (watch.Interface, error) {
	defer flowcontrol.WatchInitialized(ctx)
	sc, err := s.parseScope(key, opts.Recursive)
	if err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return watch.NewEmptyWatch(), nil
	}
	initial, revision, err := s.watchStart(ctx, sc, opts)
	if err != nil {
		return nil, err
	}
	selected, err := s.selectedAt(ctx, sc, opts.Predicate, revision)
	if err != nil {
		return nil, err
	}
	source, err := s.watchBacking(ctx, sc, opts.Predicate, revision)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	w := &watcher{store: s, scope: sc, predicate: opts.Predicate, selected: selected, events: make(chan watch.Event), cancel: cancel}
	go w.run(ctx, initial, source)
	return w, nil
}

// watchStart returns the initial events and the revision to go on from. They come from a list,
// which every host can serve.
func (s *Store) watchStart(ctx context.Context, sc scope, opts storage.ListOptions) ([]watch.Event, uint64, error) {
	revision, err := s.parseVersion(opts.ResourceVersion)
	if err != nil {
		return nil, 0, err
	}
	if !ptr.Deref(opts.SendInitialEvents, revision == 0) {
		if revision == 0 {
			revision, err = s.GetCurrentResourceVersion(ctx)
		}
		return nil, revision, err
	}
	found, err := s.snapshot(ctx, sc, 0)
	if err != nil {
		return nil, 0, err
	}
	if err := s.checkNotOlder(found.revision, opts.ResourceVersion); err != nil {
		return nil, 0, err
	}
	events, err := s.initialEvents(found, opts)
	return events, found.revision, err
}

func (s *Store) initialEvents(found snapshot, opts storage.ListOptions) ([]watch.Event, error) {
	entries, err := found.matching(opts.Predicate, "")
	if err != nil {
		return nil, err
	}
	var events []watch.Event
	for _, e := range entries {
		events = append(events, watch.Event{Type: watch.Added, Object: e.object})
	}
	if opts.SendInitialEvents == nil || !opts.Predicate.AllowWatchBookmarks {
		return events, nil
	}
	// Informers wait for this bookmark, on an empty collection too.
	end, err := s.bookmark(found.revision)
	if err != nil {
		return nil, err
	}
	return append(events, watch.Event{Type: watch.Bookmark, Object: end}), storage.AnnotateInitialEventsEndBookmark(end)
}

func (s *Store) bookmark(revision uint64) (runtime.Object, error) {
	obj := s.newFunc()
	return obj, s.versioner.UpdateObject(obj, revision)
}

func (s *Store) watchBacking(
	ctx context.Context, sc scope, predicate storage.SelectionPredicate, revision uint64,
) (watch.Interface, error) {
	source, err := s.client.Watch(ctx, &storagev1.StoredObjectList{}, &client.ListOptions{
		LabelSelector: s.selector(sc),
		Raw:           &metav1.ListOptions{ResourceVersion: strconv.FormatUint(revision, 10), AllowWatchBookmarks: predicate.AllowWatchBookmarks},
	})
	if err != nil {
		return nil, readError(ctx, "watch", err)
	}
	return source, nil
}

// selectedAt returns the objects that a label selector matches at a revision, by key, or nil if
// there is no such selector.
// The host cannot apply it, and its events do not say what an object was before.
func (s *Store) selectedAt(
	ctx context.Context, sc scope, predicate storage.SelectionPredicate, revision uint64,
) (map[string]runtime.Object, error) {
	if predicate.Label == nil || predicate.Label.Empty() {
		return nil, nil
	}
	found, err := s.snapshot(ctx, sc, int64(revision))
	if err != nil {
		return nil, err
	}
	entries, err := found.matching(predicate, "")
	selected := map[string]runtime.Object{}
	for _, e := range entries {
		selected[e.key] = e.object
	}
	return selected, err
}

// watcher turns the host's events about backing objects into events about public ones.
type watcher struct {
	store     *Store
	scope     scope
	predicate storage.SelectionPredicate
	// selected is what the client has been shown, by key. It is nil without a label selector.
	selected map[string]runtime.Object
	events   chan watch.Event
	cancel   context.CancelFunc
}

func (w *watcher) ResultChan() <-chan watch.Event { return w.events }

func (w *watcher) Stop() { w.cancel() }

func (w *watcher) run(ctx context.Context, initial []watch.Event, source watch.Interface) {
	defer close(w.events)
	defer w.cancel()
	defer source.Stop()
	for _, event := range initial {
		if !w.send(ctx, event) {
			return
		}
	}
	for {
		select {
		case <-ctx.Done():
			return
		case event, open := <-source.ResultChan():
			if !open || !w.forward(ctx, event) {
				return
			}
		}
	}
}

// forward passes on one of the host's events, and reports whether the watch goes on.
func (w *watcher) forward(ctx context.Context, event watch.Event) bool {
	public, err := w.translate(ctx, event)
	if err != nil {
		w.send(ctx, watch.Event{Type: watch.Error, Object: statusOf(err)})
		return false
	}
	return public.Object == nil || w.send(ctx, public)
}

// translate returns the event for the client. It has no object if the client is not to see it.
func (w *watcher) translate(ctx context.Context, event watch.Event) (watch.Event, error) {
	stored, ok := event.Object.(*storagev1.StoredObject)
	if !ok {
		return watch.Event{}, readError(ctx, "watch", apierrors.FromObject(event.Object))
	}
	revision, err := w.store.versioner.ObjectResourceVersion(stored)
	if err != nil {
		return watch.Event{}, err
	}
	if event.Type == watch.Bookmark {
		event.Object, err = w.store.bookmark(revision)
		return event, err
	}
	e, inScope := w.store.open(ctx, w.scope, stored)
	if !inScope || e.object == nil {
		return watch.Event{}, nil
	}
	return w.filter(event.Type, e, revision)
}

// filter applies the selectors to a change.
func (w *watcher) filter(change watch.EventType, e entry, revision uint64) (watch.Event, error) {
	matches, err := w.predicate.Matches(e.object)
	if err != nil {
		return watch.Event{}, err
	}
	last, matched := w.selected[e.key]
	delete(w.selected, e.key)
	switch {
	case !matches && matched:
		return watch.Event{Type: watch.Deleted, Object: last}, w.store.versioner.UpdateObject(last, revision)
	case !matches:
		return watch.Event{}, nil
	case w.selected != nil && change != watch.Deleted:
		w.selected[e.key] = e.object.DeepCopyObject()
		if !matched {
			change = watch.Added
		}
	}
	return watch.Event{Type: change, Object: e.object}, nil
}

func (w *watcher) send(ctx context.Context, event watch.Event) bool {
	// Cancelling breaks the host's stream. A select alone could pass that on as an error.
	if ctx.Err() != nil {
		return false
	}
	select {
	case w.events <- event:
		return true
	case <-ctx.Done():
		return false
	}
}

func statusOf(err error) *metav1.Status {
	var status *apierrors.StatusError
	if !errors.As(err, &status) {
		status = apierrors.NewInternalError(err)
	}
	return &status.ErrStatus
}
