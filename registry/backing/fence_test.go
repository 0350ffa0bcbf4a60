package backing_test

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/registry/backing"
)

// overtaken returns a store whose first update or delete reaches the host only after meanwhile has run.
func overtaken(c client.WithWatch, meanwhile func()) *backing.Store {
	once := func() { meanwhile(); meanwhile = func() {} }
	return schemeStore(interceptor.NewClient(c, interceptor.Funcs{
		Update: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.UpdateOption) error {
			once()
			return c.Update(ctx, obj, opts...)
		},
		Delete: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.DeleteOption) error {
			once()
			return c.Delete(ctx, obj, opts...)
		},
	}))
}

func TestAFencedCreateNeverLands(t *testing.T) {
	onBothHosts(t, func(t *testing.T, c client.WithWatch) {
		g, ctx, store := NewWithT(t), t.Context(), schemeStore(c)
		slow := overtaken(c, func() { g.Expect(store.Fence(ctx, key("a"))).To(Succeed()) })
		g.Expect(slow.Create(ctx, key("a"), apiScheme("a"), nil, 0)).To(MatchError(ContainSubstring("called off")))
		g.Expect(backingObjects(t, c)).To(BeEmpty())

		err := overtaken(c, func() { g.Expect(store.Fence(ctx, key("a"))).To(Succeed()) }).GuaranteedUpdate(ctx, key("a"), nil, true, nil,
			storage.SimpleUpdate(func(runtime.Object) (runtime.Object, error) { return apiScheme("a"), nil }), nil)
		g.Expect(err).To(MatchError(ContainSubstring("called off")))
		g.Expect(backingObjects(t, c)).To(BeEmpty())
	})
}

func TestAFencedUpdateOrDeleteNeverLands(t *testing.T) {
	onBothHosts(t, func(t *testing.T, c client.WithWatch) {
		g, ctx, store := NewWithT(t), t.Context(), schemeStore(c)
		fence := func() { g.Expect(store.Fence(ctx, key("a"))).To(Succeed()) }
		read := mustCreate(t, store, apiScheme("a"))
		payload := backingObjects(t, c)[0].Payload

		err := relabel(ctx, overtaken(c, fence), &storage.Preconditions{ResourceVersion: &read.ResourceVersion}, map[string]string{"x": "y"})
		g.Expect(err).To(MatchError(storage.IsInvalidObj, "a failed precondition"))

		read, err = get(ctx, store, "a")
		g.Expect(err).NotTo(HaveOccurred())
		err = remove(ctx, overtaken(c, fence), "a", &storage.Preconditions{ResourceVersion: &read.ResourceVersion})
		g.Expect(err).To(MatchError(storage.IsInvalidObj, "a failed precondition"))
		g.Expect(backingObjects(t, c)).To(ConsistOf(HaveField("Payload", payload)))
	})
}

func TestAFenceKeepsACreateThatLandsFirst(t *testing.T) {
	onBothHosts(t, func(t *testing.T, c client.WithWatch) {
		g, store := NewWithT(t), schemeStore(c)
		leaveReservation(t, c, "a")
		g.Expect(overtaken(c, func() { mustCreate(t, store, apiScheme("a")) }).Fence(t.Context(), key("a"))).To(Succeed())
		g.Expect(get(t.Context(), store, "a")).To(HaveField("Name", "a"))
	})
}

func TestFencingNothingWritesNothing(t *testing.T) {
	g, c := NewWithT(t), emptyHost(t)
	g.Expect(schemeStore(c).Fence(t.Context(), key("a"))).To(Succeed())
	g.Expect(backingObjects(t, c)).To(BeEmpty())
}

func TestOneOfTwoRacingCreatesWins(t *testing.T) {
	onBothHosts(t, func(t *testing.T, c client.WithWatch) {
		g, store, winner := NewWithT(t), schemeStore(c), apiScheme("a")
		winner.UID = "winner"
		err := overtaken(c, func() { mustCreate(t, store, winner) }).Create(t.Context(), key("a"), apiScheme("a"), nil, 0)
		g.Expect(err).To(MatchError(storage.IsExist, "already exists"))
		g.Expect(get(t.Context(), store, "a")).To(HaveField("UID", winner.UID))
	})
}

func TestAReservationIsInvisibleAndReused(t *testing.T) {
	g, ctx, c := NewWithT(t), t.Context(), emptyHost(t)
	store := schemeStore(c)
	w := watchAll(t, store, storage.ListOptions{Predicate: storage.Everything})
	leaveReservation(t, c, "a")
	leaveReservation(t, c, "fenced")
	g.Expect(store.Fence(ctx, key("fenced"))).To(Succeed())

	g.Expect(get(ctx, store, "a")).Error().To(MatchError(storage.IsNotFound, "not found"))
	g.Expect(relabel(ctx, store, nil, nil)).To(MatchError(storage.IsNotFound, "not found"))
	g.Expect(remove(ctx, store, "a", nil)).To(MatchError(storage.IsNotFound, "not found"))
	g.Expect(store.All(ctx)).To(BeEmpty())

	created := mustCreate(t, store, apiScheme("a"))
	g.Expect(nextEvent(t, w)).To(And(HaveField("Type", BeEquivalentTo("ADDED")), HaveField("Object", created)))
	g.Expect(backingObjects(t, c)).To(HaveLen(1))
}

// leaveReservation interrupts a create before its commit.
func leaveReservation(t *testing.T, c client.WithWatch, name string) {
	t.Helper()
	store := schemeStore(interceptor.NewClient(c, interceptor.Funcs{
		Update: func(context.Context, client.WithWatch, client.Object, ...client.UpdateOption) error {
			return errors.New("killed")
		},
	}))
	g := NewWithT(t)
	g.Expect(store.Create(t.Context(), key(name), apiScheme(name), &v1alpha1.APIScheme{}, 0)).NotTo(Succeed())
	g.Expect(backingObjects(t, c)).To(ContainElement(HaveField("Name", "apischemes.ns."+name)))
}
