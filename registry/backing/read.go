package backing

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
)

// Get implements storage.Interface. It always returns the latest version.
func (s *Store) Get(ctx context.Context, key string, opts storage.GetOptions, out runtime.Object) error {
	id, err := s.parseKey(key)
	if err != nil {
		return err
	}
	if opts.ResourceVersion != "" && opts.ResourceVersion != "0" {
		revision, err := s.GetCurrentResourceVersion(ctx)
		if err != nil {
			return err
		}
		if err := s.checkNotOlder(revision, opts.ResourceVersion); err != nil {
			return err
		}
	}
	stored, err := s.getBacking(ctx, id)
	switch {
	case err != nil:
		return err
	case isCommitted(stored):
		return s.decodeInto(stored, out)
	case opts.IgnoreNotFound:
		return runtime.SetZeroValue(out)
	default:
		return storage.NewKeyNotFoundError(key, 0)
	}
}

// GetList implements storage.Interface. It skips unreadable objects, with a warning. A collection
// is small, so every page is cut from a whole list, taken at the first page's revision.
func (s *Store) GetList(ctx context.Context, key string, opts storage.ListOptions, list runtime.Object) error {
	sc, err := s.parseScope(key, opts.Recursive)
	if err != nil {
		return err
	}
	revision, firstKey, err := storage.ValidateListOptions(sc.key, s.versioner, opts)
	if err != nil {
		return err
	}
	found, err := s.snapshot(ctx, sc, revision)
	if err != nil {
		return err
	}
	if err := s.checkNotOlder(found.revision, opts.ResourceVersion); err != nil {
		return err
	}
	for _, skipped := range found.unreadable {
		warning.AddWarning(ctx, "", normalize.Line(skipped.id.String()+" is left out: "+skipped.err.Error()))
	}
	entries, err := found.matching(opts.Predicate, firstKey)
	if err != nil {
		return err
	}
	return s.setPage(list, entries, sc, found.revision, opts)
}

func (s *Store) setPage(list runtime.Object, entries []entry, sc scope, revision uint64, opts storage.ListOptions) error {
	var next string
	var remaining *int64
	if limit, total := opts.Predicate.Limit, int64(len(entries)); limit > 0 && total > limit {
		entries = entries[:limit]
		var err error
		next, remaining, err = storage.PrepareContinueToken(entries[limit-1].key, sc.key, int64(revision), total, true, opts)
		if err != nil {
			return err
		}
	}
	if err := meta.SetList(list, objectsOf(entries)); err != nil {
		return err
	}
	return s.versioner.UpdateList(list, revision, next, remaining)
}

// Contents are all that a Store holds.
type Contents struct {
	// Objects are in key order.
	Objects    []runtime.Object
	Unreadable []types.NamespacedName
	// Mirrored names the objects for which Unmirror has work.
	Mirrored []types.NamespacedName
}

// ContentsOf reads stores that share a client, all with one request.
func ContentsOf(ctx context.Context, stores ...*Store) ([]Contents, error) {
	if len(stores) == 0 {
		return nil, nil
	}
	items, revision, err := stores[0].listBacking(ctx, client.HasLabels{labelResource})
	if err != nil {
		return nil, err
	}
	all := make([]Contents, len(stores))
	for i, s := range stores {
		all[i] = s.sift(ctx, s.everything(), items, revision).contents()
	}
	return all, nil
}

func (sn snapshot) contents() Contents {
	contents := Contents{Objects: objectsOf(sn.entries)}
	for _, skipped := range sn.unreadable {
		contents.Unreadable = append(contents.Unreadable, skipped.id)
	}
	for _, e := range sn.entries {
		if e.mirrored {
			contents.Mirrored = append(contents.Mirrored, e.id)
		}
	}
	return contents
}

// All returns every object in key order, and the names of those that cannot be read, from one request.
func (s *Store) All(ctx context.Context) (objects []runtime.Object, unreadable []types.NamespacedName, err error) {
	found, err := s.snapshot(ctx, s.everything(), 0)
	contents := found.contents()
	return contents.Objects, contents.Unreadable, err
}

// entry is one backing object, with either its public object or the reason that it has none.
type entry struct {
	id     types.NamespacedName
	key    string
	object runtime.Object
	err    error
	// mirrored is true if the backing object has labels of the public one.
	mirrored bool
}

func objectsOf(entries []entry) []runtime.Object {
	objects := make([]runtime.Object, len(entries))
	for i, e := range entries {
		objects[i] = e.object
	}
	return objects
}

// open decodes a backing object if it is in scope, and logs it if it is unreadable.
func (s *Store) open(ctx context.Context, sc scope, stored *storagev1.StoredObject) (e entry, inScope bool) {
	e.id = s.identify(stored)
	e.key = s.key(e.id)
	if stored.Labels[labelResource] != s.resource.Resource || !sc.contains(e.key) {
		return entry{}, false
	}
	if e.object, e.err = s.decode(stored); e.err != nil {
		klog.FromContext(ctx).Error(e.err, "Skipping an unreadable object", "resource", s.resource, "object", e.id)
		return e, true
	}
	e.mirrored = len(mirroredLabels(stored, labelsOf(e.object))) > 0
	return e, true
}

// snapshot is a scope at one revision, in key order.
type snapshot struct {
	revision   uint64
	entries    []entry
	unreadable []entry
}

// snapshot reads a scope at the given revision, or at the latest if that is not positive.
func (s *Store) snapshot(ctx context.Context, sc scope, revision int64) (snapshot, error) {
	raw := &metav1.ListOptions{}
	if revision > 0 {
		raw.ResourceVersion, raw.ResourceVersionMatch = strconv.FormatInt(revision, 10), metav1.ResourceVersionMatchExact
	}
	items, listed, err := s.listBacking(ctx, &client.ListOptions{LabelSelector: s.selector(sc), Raw: raw})
	if err != nil {
		return snapshot{}, err
	}
	return s.sift(ctx, sc, items, listed), nil
}

// sift opens those of the listed backing objects that are in scope.
func (s *Store) sift(ctx context.Context, sc scope, items []storagev1.StoredObject, revision uint64) snapshot {
	found := snapshot{revision: revision}
	for i := range items {
		switch e, inScope := s.open(ctx, sc, &items[i]); {
		case inScope && e.err != nil:
			found.unreadable = append(found.unreadable, e)
		case inScope:
			found.entries = append(found.entries, e)
		}
	}
	slices.SortFunc(found.entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	return found
}

func (sn snapshot) matching(predicate storage.SelectionPredicate, firstKey string) ([]entry, error) {
	var entries []entry
	for _, e := range sn.entries {
		matches, err := predicate.Matches(e.object)
		if err != nil {
			return nil, err
		}
		if matches && e.key >= firstKey {
			entries = append(entries, e)
		}
	}
	return entries, nil
}

func (s *Store) checkNotOlder(revision uint64, resourceVersion string) error {
	minimum, err := s.parseVersion(resourceVersion)
	if err != nil {
		return err
	}
	if minimum > revision {
		return storage.NewTooLargeResourceVersionError(minimum, revision, 1)
	}
	return nil
}

// getBacking returns nil if there is no backing object.
func (s *Store) getBacking(ctx context.Context, id types.NamespacedName) (*storagev1.StoredObject, error) {
	name, stored := s.backingName(id), &storagev1.StoredObject{}
	switch err := s.client.Get(ctx, client.ObjectKey{Name: name}, stored); {
	case isAbsent(err, name):
		return nil, nil
	case err != nil:
		return nil, hostError(ctx, "get", err)
	}
	return stored, nil
}

func (s *Store) listBacking(ctx context.Context, opts client.ListOption) ([]storagev1.StoredObject, uint64, error) {
	list := &storagev1.StoredObjectList{}
	if err := s.client.List(ctx, list, opts); err != nil {
		return nil, 0, readError(ctx, "list", err)
	}
	revision, err := s.versioner.ParseResourceVersion(list.ResourceVersion)
	// An in-memory client may give no revision, and the library refuses a list at 0.
	return list.Items, max(revision, 1), err
}
