package operators

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// cache is a manager's client when caches lag. As with informers, each kind is stale in its own
// measure, so a later change of one kind can show before an earlier change of another.
// The manager's own writes show at once.
type cache struct {
	client.Client
	// kinds are those whose changes it hears of. Others are read from the cluster.
	kinds []string
	lag   time.Duration
	// stalls gives, by kind, the time until which nothing new shows.
	stalls map[string]time.Time
	stores []*store
	delays int
}

// store holds one kind, as Go types or as raw JSON.
type store struct {
	kind schema.GroupVersionKind
	raw  bool
	// objects are sorted by namespace and name.
	objects []client.Object
	// due is when it catches up. It is zero while it knows of no change.
	due time.Time
}

// lagDivisors vary the lag from one change to the next, and in the same way in every run.
var lagDivisors = []time.Duration{1, 4, 2}

// catchUp takes note of the kinds that have changed, and reports whether anything new shows now.
func (c *cache) catchUp(ctx context.Context, changed []string, now time.Time) (news bool, err error) {
	for _, s := range c.stores {
		if s.due.IsZero() && slices.Contains(changed, s.kind.Kind) {
			s.due = now.Add(c.lag / lagDivisors[c.delays%len(lagDivisors)])
			c.delays++
		}
		if due := c.dueOf(s); due.IsZero() || now.Before(due) {
			continue
		}
		before := s.objects
		if err := c.fill(ctx, s); err != nil {
			return news, err
		}
		news = news || !slices.EqualFunc(before, s.objects, func(a, b client.Object) bool {
			return a.GetResourceVersion() == b.GetResourceVersion()
		})
	}
	return news, nil
}

func (c *cache) dueOf(s *store) time.Time {
	if stall := c.stalls[s.kind.Kind]; !s.due.IsZero() && stall.After(s.due) {
		return stall
	}
	return s.due
}

// nextDue is zero if the cache is up to date.
func (c *cache) nextDue() (next time.Time) {
	for _, s := range c.stores {
		next = earlier(next, c.dueOf(s))
	}
	return next
}

func (c *cache) holds(kind string) bool {
	return slices.ContainsFunc(c.stores, func(s *store) bool { return s.kind.Kind == kind })
}

func (c *cache) fill(ctx context.Context, s *store) error {
	var list client.ObjectList = rawList(s.kind)
	if !s.raw {
		typed, err := c.Scheme().New(s.kind.GroupVersion().WithKind(s.kind.Kind + "List"))
		if err != nil {
			return err
		}
		list, _ = typed.(client.ObjectList)
	}
	if err := c.Client.List(ctx, list); err != nil {
		return err
	}
	s.objects, s.due = nil, time.Time{}
	err := meta.EachListItem(list, func(item runtime.Object) error {
		object, _ := item.(client.Object)
		s.objects = append(s.objects, object)
		return nil
	})
	slices.SortFunc(s.objects, func(a, b client.Object) int { return compareKey(a, client.ObjectKeyFromObject(b)) })
	return err
}

// storeFor fills a store at its first use. It returns nil for a kind that is not cached.
func (c *cache) storeFor(ctx context.Context, like runtime.Object) (*store, error) {
	kind, err := c.GroupVersionKindFor(like)
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	// A recorder keeps its own Events, and watches none.
	if err != nil || !slices.Contains(c.kinds, kind.Kind) || kind.Kind == "Event" {
		return nil, err
	}
	_, raw := like.(runtime.Unstructured)
	if i := slices.IndexFunc(c.stores, func(s *store) bool { return s.kind == kind && s.raw == raw }); i >= 0 {
		return c.stores[i], nil
	}
	s := &store{kind: kind, raw: raw}
	if err := c.fill(ctx, s); err != nil {
		return nil, err
	}
	c.stores = append(c.stores, s)
	return s, nil
}

func (s *store) search(key client.ObjectKey) (index int, found bool) {
	return slices.BinarySearchFunc(s.objects, key, compareKey)
}

func compareKey(object client.Object, key client.ObjectKey) int {
	return cmp.Or(cmp.Compare(object.GetNamespace(), key.Namespace), cmp.Compare(object.GetName(), key.Name))
}

func (c *cache) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	s, err := c.storeFor(ctx, object)
	if err != nil {
		return err
	}
	if s == nil {
		return c.Client.Get(ctx, key, object, options...)
	}
	i, found := s.search(key)
	if !found {
		return apierrors.NewNotFound(schema.GroupResource{Group: s.kind.Group, Resource: s.kind.Kind}, key.Name)
	}
	reflect.ValueOf(object).Elem().Set(reflect.ValueOf(s.objects[i].DeepCopyObject()).Elem())
	return nil
}

func (c *cache) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	s, err := c.storeFor(ctx, list)
	if err != nil {
		return err
	}
	query := (&client.ListOptions{LabelSelector: labels.Everything()}).ApplyOptions(options)
	if s == nil || query.FieldSelector != nil {
		return c.Client.List(ctx, list, options...)
	}
	var items []runtime.Object
	for _, object := range s.objects {
		inNamespace := query.Namespace == "" || query.Namespace == object.GetNamespace()
		if inNamespace && query.LabelSelector.Matches(labels.Set(object.GetLabels())) {
			items = append(items, object.DeepCopyObject())
		}
	}
	return meta.SetList(list, items)
}

// wrote puts the object into its store as it is now, unless the write has failed.
func (c *cache) wrote(ctx context.Context, object client.Object, failure error) error {
	if failure != nil {
		return failure
	}
	s, err := c.storeFor(ctx, object)
	if s == nil {
		return err
	}
	key := client.ObjectKeyFromObject(object)
	current, _ := reflect.New(reflect.TypeOf(object).Elem()).Interface().(client.Object)
	current.GetObjectKind().SetGroupVersionKind(s.kind)
	err = c.Client.Get(ctx, key, current)
	switch i, found := s.search(key); {
	case err == nil && found:
		s.objects[i] = current
	case err == nil:
		s.objects = slices.Insert(s.objects, i, current)
	case apierrors.IsNotFound(err) && found:
		s.objects = slices.Delete(s.objects, i, i+1)
	}
	return client.IgnoreNotFound(err)
}

func (c *cache) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	return c.wrote(ctx, object, c.Client.Create(ctx, object, options...))
}

func (c *cache) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	return c.wrote(ctx, object, c.Client.Update(ctx, object, options...))
}

func (c *cache) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	return c.wrote(ctx, object, c.Client.Patch(ctx, object, patch, options...))
}

func (c *cache) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return c.wrote(ctx, object, c.Client.Delete(ctx, object, options...))
}

func (c *cache) Status() client.SubResourceWriter { return cachedStatus{c.Client.Status(), c} }

type cachedStatus struct {
	client.SubResourceWriter
	cache *cache
}

func (s cachedStatus) Update(ctx context.Context, object client.Object, options ...client.SubResourceUpdateOption) error {
	return s.cache.wrote(ctx, object, s.SubResourceWriter.Update(ctx, object, options...))
}

func (s cachedStatus) Patch(ctx context.Context, object client.Object, patch client.Patch,
	options ...client.SubResourcePatchOption,
) error {
	return s.cache.wrote(ctx, object, s.SubResourceWriter.Patch(ctx, object, patch, options...))
}
