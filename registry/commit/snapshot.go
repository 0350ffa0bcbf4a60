package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/endpoint"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/registry/backing"
)

// specs shows the stored objects to the engine.
type specs struct{ *Path }

func (s specs) Load(ctx context.Context) (publish.Snapshot, error) { return s.load(ctx) }

func (s specs) Fence(ctx context.Context, owner publish.Owner) error {
	if kind := s.kindOf(owner); kind != nil {
		return kind.store.Fence(ctx, keyOf(owner))
	}
	return nil
}

// snapshot is every stored object and the cluster's facts, at one time.
type snapshot struct {
	facts      cluster.Facts
	now        time.Time
	families   map[string]publish.Family
	entries    []*entry
	unreadable []publish.Object

	// objects have the goals that hold, and lockdown is nil if there is none. Resolve sets both.
	objects  []publish.Object
	lockdown *coverage
}

// entry is a readable object and what it asks for.
type entry struct {
	kind   *kindStore
	object v1alpha1.Object
	claims Claims
	// problem is why its claims cannot be worked out.
	problem error
	// mirrored is true while its backing object has the labels that the first release copied there.
	mirrored bool
}

func (e *entry) owner() publish.Owner { return e.kind.ownerOf(e.object) }

func (e *entry) forEngine() publish.Object {
	return publish.Object{
		Owner: e.owner(), Claims: e.claims.Endpoints, Opaque: e.problem != nil, ChangesAt: e.claims.ChangesAt,
		Paused: isPaused(e.object), Held: isHeld(e.object), Generation: e.object.GetGeneration(),
		Limit: endpoint.Limit{Held: isHeld(e.object), Expired: e.claims.Expired},
	}
}

func (p *Path) load(ctx context.Context) (*snapshot, error) {
	s, err := p.read(ctx)
	if err == nil {
		s.resolve(ctx, p)
	}
	return s, err
}

// read is load without the goals that hold.
func (p *Path) read(ctx context.Context) (*snapshot, error) {
	s := &snapshot{now: time.Now()}
	var reads errgroup.Group
	reads.Go(func() (err error) { s.facts, err = p.Facts(ctx); return err })
	reads.Go(func() (err error) { s.entries, s.unreadable, err = p.listObjects(ctx); return err })
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	s.families = endpoint.Families(p.Client, s.facts, p.Connections.For(s.facts))
	slices.SortStableFunc(s.entries, func(a, b *entry) int {
		return a.object.GetCreationTimestamp().Compare(b.object.GetCreationTimestamp().Time)
	})
	p.uids.Clear()
	for _, e := range s.entries {
		p.uids.Store(e.owner(), e.object.GetUID())
		// What was stored by a restore or another release has not passed this one's validation.
		if e.problem = e.kind.Validate(ctx, e.object).ToAggregate(); e.problem == nil {
			e.claims, e.problem = e.kind.Claims(e.object, s.facts, s.now)
		}
	}
	return s, nil
}

func (p *Path) listObjects(ctx context.Context) (entries []*entry, opaque []publish.Object, err error) {
	stores := make([]*backing.Store, len(p.kinds))
	for i, k := range p.kinds {
		stores[i] = k.store
	}
	contents, err := backing.ContentsOf(ctx, stores...)
	if err != nil {
		return nil, nil, fmt.Errorf("list the stored objects: %w", err)
	}
	for i, k := range p.kinds {
		for _, found := range contents[i].Objects {
			object := As[v1alpha1.Object](found)
			mirrored := slices.Contains(contents[i].Mirrored, client.ObjectKeyFromObject(object))
			entries = append(entries, &entry{kind: k, object: object, mirrored: mirrored})
		}
		for _, name := range contents[i].Unreadable {
			owner := publish.Owner{Resource: k.Names().Resource, Namespace: name.Namespace, Name: name.Name}
			opaque = append(opaque, publish.Object{Owner: owner, Opaque: true})
		}
	}
	return entries, opaque, nil
}

// asStored has the goals of the specs, whatever a Lockdown makes of them.
func (s *snapshot) asStored() (objects []publish.Object) {
	for _, e := range s.entries {
		objects = append(objects, e.forEngine())
	}
	return append(objects, s.unreadable...)
}

func (s *snapshot) Objects() []publish.Object           { return s.objects }
func (s *snapshot) Families() map[string]publish.Family { return s.families }

func (s *snapshot) Revision() string {
	var versions []string
	for _, e := range s.entries {
		versions = append(versions, e.object.GetResourceVersion())
	}
	return strings.Join(versions, ",")
}

func (s *snapshot) find(owner publish.Owner) *entry {
	for _, e := range s.entries {
		if e.owner() == owner {
			return e
		}
	}
	return nil
}

// isCurrent reports whether an object that was read before the lock is still the stored one.
func (s *snapshot) isCurrent(owner publish.Owner, read v1alpha1.Object) bool {
	if e := s.find(owner); e != nil {
		return read != nil && e.object.GetResourceVersion() == read.GetResourceVersion()
	}
	return read == nil
}

func (s *snapshot) count(kind *kindStore) (count int) {
	for _, e := range s.entries {
		if e.kind == kind {
			count++
		}
	}
	return count
}

// lastObserved stands in for an observation, with what status last said.
func (s *snapshot) lastObserved() map[publish.Key]publish.Observation {
	seen := map[publish.Key]publish.Observation{}
	for _, e := range s.entries {
		for _, last := range e.object.Observed().Endpoints {
			serving := last.State == v1alpha1.EndpointReady && last.Scope == v1alpha1.External
			report := &publish.Report{Scope: last.Scope, Ranges: last.AllowedCIDRBlocks, Serving: serving}
			result := publish.Result{State: last.State, Message: last.Message, Report: report}
			seen[publish.Key(last.Name)] = publish.Observation{Result: result}
		}
	}
	return seen
}

func (s *snapshot) Outdated(found publish.Findings) bool {
	return slices.ContainsFunc(s.entries, func(e *entry) bool {
		return e.mirrored || !sameContent(s.observed(e, found), e.object)
	})
}

func (s *snapshot) Report(ctx context.Context, found publish.Findings) error {
	var errs []error
	for _, e := range s.entries {
		if updated := s.observed(e, found); !sameContent(updated, e.object) {
			errs = append(errs, e.kind.store.GuaranteedUpdate(ctx, keyOf(e.owner()), e.kind.New(), false, nil,
				func(current runtime.Object, _ storage.ResponseMeta) (runtime.Object, *uint64, error) {
					// A fence may have moved its version on, so the content is the condition.
					if !sameContent(As[v1alpha1.Object](current), e.object) {
						return nil, nil, fmt.Errorf("%s has changed since it was observed", e.owner())
					}
					return updated, nil, nil
				}, nil))
		}
		if e.mirrored {
			errs = append(errs, e.kind.store.Unmirror(ctx, keyOf(e.owner())))
		}
	}
	return errors.Join(errs...)
}
