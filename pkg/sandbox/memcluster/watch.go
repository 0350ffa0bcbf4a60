package memcluster

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Watch implements client.WithWatch. With no resourceVersion it starts with the objects that exist.
func (c *Client) Watch(ctx context.Context, list client.ObjectList, opts ...client.ListOption) (watch.Interface, error) {
	q, err := c.cluster.queryOf(list, opts)
	if err != nil {
		return nil, err
	}
	var initial []*revision
	err = c.call(ctx, "Watch", q.target, false, func() error {
		if q.version == 0 {
			q.version = c.cluster.version()
			initial = c.cluster.snapshot(q, q.version)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	w := &watcher{cluster: c.cluster, query: q, list: list, events: make(chan watch.Event), stop: stop}
	go w.run(ctx, initial)
	return w, nil
}

// watcher reads the history at its own pace, so a slow one holds up nobody and misses nothing.
type watcher struct {
	cluster *Cluster
	query   query
	list    client.ObjectList
	events  chan watch.Event
	stop    context.CancelFunc
}

func (w *watcher) ResultChan() <-chan watch.Event { return w.events }

func (w *watcher) Stop() { w.stop() }

func (w *watcher) run(ctx context.Context, initial []*revision) {
	defer close(w.events)
	for _, r := range initial {
		w.send(ctx, watch.Added, r)
	}
	for version := w.query.version; ctx.Err() == nil; version++ {
		select {
		case <-ctx.Done():
		case <-w.cluster.ChangedSince(version):
			w.forward(ctx, w.cluster.changeAfter(version))
		}
	}
}

func (c *Cluster) changeAfter(version uint64) change {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.history[version-firstVersion]
}

func (w *watcher) forward(ctx context.Context, entry change) {
	if entry.target.kind.GroupKind() != w.query.kind.GroupKind() {
		return
	}
	switch was, is := w.query.matches(entry.before), !entry.deleted && w.query.matches(entry.after); {
	case was && is:
		w.send(ctx, watch.Modified, entry.after)
	case is:
		w.send(ctx, watch.Added, entry.after)
	case was:
		last := entry.before.draft()
		last.SetResourceVersion(entry.after.GetResourceVersion())
		w.send(ctx, watch.Deleted, last)
	}
}

func (w *watcher) send(ctx context.Context, kind watch.EventType, r *revision) {
	item, err := r.itemFor(w.list)
	if err != nil {
		kind, item = watch.Error, &apierrors.NewInternalError(err).ErrStatus
	}
	select {
	case <-ctx.Done():
	case w.events <- watch.Event{Type: kind, Object: item}:
	}
}
