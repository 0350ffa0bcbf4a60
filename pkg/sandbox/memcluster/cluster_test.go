package memcluster_test

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/memcluster"
)

var scheme = cluster.NewScheme()

func newRouter(name string) *operatorv1.IngressController {
	return &operatorv1.IngressController{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
		Spec:       operatorv1.IngressControllerSpec{Domain: "apps.example.com"},
	}
}

// start returns a cluster with one router in it.
func start(t *testing.T) (*WithT, context.Context, *memcluster.Cluster, *operatorv1.IngressController) {
	g, c, router := NewWithT(t), memcluster.New(scheme), newRouter("a")
	g.Expect(c.Create(t.Context(), router)).To(Succeed())
	return g, t.Context(), c, router
}

func merge(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }

func TestStaleWritesAreRefused(t *testing.T) {
	g, ctx, c, router := start(t)
	stale := router.DeepCopy()
	g.Expect(c.Patch(ctx, router, merge(`{"spec":{"replicas":3}}`))).To(Succeed())

	for _, err := range []error{
		c.Update(ctx, stale),
		c.Status().Update(ctx, stale),
		c.Patch(ctx, stale, merge(`{"metadata":{"resourceVersion":"`+stale.ResourceVersion+`"}}`)),
		c.Delete(ctx, stale, client.Preconditions{ResourceVersion: &stale.ResourceVersion}),
		c.Delete(ctx, stale, client.Preconditions{UID: new(types.UID("other"))}),
	} {
		g.Expect(err).To(Satisfy(apierrors.IsConflict))
	}
	g.Expect(c.Update(ctx, newRouter("a"))).To(Satisfy(apierrors.IsInvalid))
	g.Expect(c.Create(ctx, newRouter("a"))).To(Satisfy(apierrors.IsAlreadyExists))

	g.Expect(c.Delete(ctx, router)).To(Succeed())
	g.Expect(c.Update(ctx, router)).To(Satisfy(apierrors.IsNotFound))
	again := newRouter("a")
	g.Expect(c.Create(ctx, again)).To(Succeed())
	g.Expect(again.UID).NotTo(Equal(router.UID))
}

func TestSpecAndStatusAreWrittenApart(t *testing.T) {
	g, ctx, c, router := start(t)
	router.Spec.Domain, router.Status.Domain = "one.example.com", "lost"
	g.Expect(c.Update(ctx, router)).To(Succeed())
	g.Expect(router.Status.Domain).To(BeEmpty())

	router.Spec.Domain, router.Status.Domain = "lost", "kept"
	g.Expect(c.Status().Update(ctx, router)).To(Succeed())
	g.Expect(c.Patch(ctx, router, merge(`{"metadata":{"labels":{"a":"b"}}}`))).To(Succeed())
	g.Expect(router.Spec.Domain).To(Equal("one.example.com"))
	g.Expect(router.Status.Domain).To(Equal("kept"))
	g.Expect(router.Generation).To(BeEquivalentTo(2))
}

func TestNoOpsAndDryRunsKeepTheVersion(t *testing.T) {
	g, ctx, c, router := start(t)
	version := router.ResourceVersion
	g.Expect(c.Update(ctx, router)).To(Succeed())
	g.Expect(c.Patch(ctx, router, merge(`{"metadata":{"annotations":{"absent":null}}}`))).To(Succeed())
	g.Expect(c.Patch(ctx, router, merge(`{"spec":{"replicas":3}}`), client.DryRunAll)).To(Succeed())
	g.Expect(router.Spec.Replicas).To(HaveValue(BeEquivalentTo(3)))
	g.Expect(c.Delete(ctx, router, client.DryRunAll)).To(Succeed())
	g.Expect(c.Create(ctx, newRouter("b"), client.DryRunAll)).To(Succeed())

	var list operatorv1.IngressControllerList
	g.Expect(c.List(ctx, &list)).To(Succeed())
	g.Expect(list.Items).To(ConsistOf(And(HaveField("ResourceVersion", version), HaveField("Spec.Replicas", BeNil()))))
}

func TestFinalizersHoldADeletedObject(t *testing.T) {
	g, ctx, c, router := start(t)
	g.Expect(c.Patch(ctx, router, merge(`{"metadata":{"finalizers":["example.com/a"]}}`))).To(Succeed())
	g.Expect(c.Delete(ctx, router)).To(Succeed())
	g.Expect(c.Get(ctx, client.ObjectKeyFromObject(router), router)).To(Succeed())
	g.Expect(router.DeletionTimestamp).NotTo(BeNil())

	g.Expect(c.Patch(ctx, router, merge(`{"metadata":{"finalizers":["example.com/b"]}}`))).To(Satisfy(apierrors.IsInvalid))
	g.Expect(c.Patch(ctx, router, merge(`{"metadata":{"finalizers":null}}`))).To(Succeed())
	g.Expect(c.Get(ctx, client.ObjectKeyFromObject(router), router)).To(Satisfy(apierrors.IsNotFound))
}

func TestJSONPatchHonoursItsTests(t *testing.T) {
	g, ctx, c, router := start(t)
	patch := client.RawPatch(types.JSONPatchType, []byte(`[
		{"op":"test","path":"/spec/domain","value":"apps.example.com"},
		{"op":"replace","path":"/spec/domain","value":"new.example.com"}]`))
	g.Expect(c.Patch(ctx, router, patch)).To(Succeed())
	g.Expect(router.Spec.Domain).To(Equal("new.example.com"))
	g.Expect(c.Patch(ctx, router, patch)).To(Satisfy(apierrors.IsInvalid))
}

func TestWatchAndExactListReplayHistory(t *testing.T) {
	g, ctx, c, router := start(t)
	created := router.ResourceVersion
	g.Expect(c.Patch(ctx, router, merge(`{"metadata":{"labels":{"a":"b"}}}`))).To(Succeed())
	g.Expect(c.Patch(ctx, router, merge(`{"spec":{"replicas":3}}`))).To(Succeed())
	g.Expect(c.Patch(ctx, router, merge(`{"metadata":{"labels":null}}`))).To(Succeed())
	g.Expect(c.Delete(ctx, router)).To(Succeed())
	g.Expect(c.Create(ctx, newRouter("later"))).To(Succeed())

	var list operatorv1.IngressControllerList
	exact := &metav1.ListOptions{ResourceVersion: created, ResourceVersionMatch: metav1.ResourceVersionMatchExact}
	g.Expect(c.List(ctx, &list, &client.ListOptions{Raw: exact})).To(Succeed())
	g.Expect(list.Items).To(ConsistOf(HaveField("ResourceVersion", created)))

	watcher, err := c.Watch(ctx, &list, client.MatchingLabels{"a": "b"}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: created}})
	g.Expect(err).NotTo(HaveOccurred())
	defer watcher.Stop()
	for _, want := range []watch.EventType{watch.Added, watch.Modified, watch.Deleted} {
		g.Expect(<-watcher.ResultChan()).To(And(HaveField("Type", want), HaveField("Object", HaveField("Name", "a"))))
	}
}

func TestFieldSelectors(t *testing.T) {
	g, ctx, c, _ := start(t)
	for _, name := range []string{"a", "b"} {
		g.Expect(c.Create(ctx, &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Namespace: "default", Name: name},
			InvolvedObject: corev1.ObjectReference{Namespace: "default", Name: "of-" + name},
		})).To(Succeed())
	}
	var events corev1.EventList
	for _, selector := range []client.MatchingFields{{"involvedObject.name": "of-b"}, {"metadata.name": "b"}} {
		g.Expect(c.List(ctx, &events, selector)).To(Succeed())
		g.Expect(events.Items).To(ConsistOf(HaveField("Name", "b")))
	}
	g.Expect(c.List(ctx, &events, client.MatchingFields{"message": "x"})).To(Satisfy(apierrors.IsBadRequest))
}

func TestUnknownFieldsSurviveTypedPatchesAndReadsAreCopies(t *testing.T) {
	g, ctx, c, router := start(t)
	g.Expect(c.Patch(ctx, router, merge(`{"metadata":{"labels":{"a":"b"}},"spec":{"future":"kept"}}`))).To(Succeed())
	router.Labels["a"] = "scribble"
	g.Expect(c.Get(ctx, client.ObjectKeyFromObject(router), router)).To(Succeed())
	g.Expect(router.Labels).To(HaveKeyWithValue("a", "b"))
	g.Expect(c.Patch(ctx, router, merge(`{"spec":{"replicas":3}}`))).To(Succeed())

	raw := &unstructured.Unstructured{}
	raw.SetGroupVersionKind(operatorv1.GroupVersion.WithKind("IngressController"))
	g.Expect(c.Get(ctx, client.ObjectKeyFromObject(router), raw)).To(Succeed())
	g.Expect(raw.Object["spec"]).To(And(HaveKeyWithValue("future", "kept"), HaveKeyWithValue("replicas", int64(3))))
}

func TestAbsentKindsDoNotMatch(t *testing.T) {
	g, c := NewWithT(t), memcluster.New(scheme, schema.GroupKind{Group: operatorv1.GroupName})
	g.Expect(c.Create(t.Context(), newRouter("a"))).To(Satisfy(meta.IsNoMatchError))
	g.Expect(c.List(t.Context(), &operatorv1.IngressControllerList{})).To(Satisfy(meta.IsNoMatchError))
	g.Expect(c.List(t.Context(), &corev1.ServiceList{})).To(Succeed())
}
