package backing_test

import (
	"maps"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/storage"

	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/registry/backing"
)

func ownLabels(resource, namespace string) map[string]string {
	return map[string]string{storagev1.GroupName + "/resource": resource, storagev1.GroupName + "/namespace": namespace}
}

func TestTheFirstReleasesMirrorIsRemovedAndNothingElse(t *testing.T) {
	g, ctx, c := NewWithT(t), t.Context(), emptyHost(t)
	store, obj := schemeStore(c), apiScheme("a")
	tracked := labels.Set{"app.kubernetes.io/instance": "edge"}
	obj.Labels = labels.Merge(tracked, labels.Set{storagev1.GroupName + "/resource": "other"})
	mustCreate(t, store, obj)
	mustCreate(t, store, apiScheme("b"))
	w := watchAll(t, store, storage.ListOptions{Predicate: withLabels(tracked)})
	g.Expect(nextChange(t, w)).To(Equal("ADDED a"))
	addLabels := func(added labels.Set) storagev1.StoredObject {
		stored := backingObjects(t, c)[0]
		maps.Copy(stored.Labels, added)
		g.Expect(c.Update(ctx, &stored)).To(Succeed())
		return stored
	}
	mirror := labels.Merge(tracked, labels.Set{"public." + storagev1.GroupName + "/resource": "other"})
	addLabels(mirror)
	g.Expect(backing.ContentsOf(ctx, store)).To(HaveExactElements(HaveField("Mirrored", ConsistOf(types.NamespacedName{Namespace: "ns", Name: "a"}))))

	// A write neither takes the mirror from a replica that still needs it, nor adds to it.
	g.Expect(relabel(ctx, store, nil, labels.Merge(obj.Labels, labels.Set{"team": "sre"}))).To(Succeed())
	g.Expect(backingObjects(t, c)[0].Labels).To(BeEquivalentTo(labels.Merge(ownLabels("apischemes", "ns"), mirror)))

	restored := labels.Set{"velero.io/restore-name": "monday"}
	before := addLabels(restored)
	for _, name := range []string{"a", "b", "missing"} {
		g.Expect(store.Unmirror(ctx, key(name))).To(Succeed())
	}
	g.Expect(backingObjects(t, c)[0]).To(And(
		HaveField("Labels", BeEquivalentTo(labels.Merge(ownLabels("apischemes", "ns"), restored))), HaveField("Payload", before.Payload)))
	g.Expect(backing.ContentsOf(ctx, store)).To(HaveExactElements(And(HaveField("Mirrored", BeEmpty()), HaveField("Objects", HaveLen(2)))))
	for range 4 {
		g.Expect(nextChange(t, w)).To(Equal("MODIFIED a"), "the object never stops matching")
	}
}
