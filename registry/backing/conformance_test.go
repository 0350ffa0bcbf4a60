package backing_test

import (
	"context"
	"strconv"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/apis/example"
	examplev1 "k8s.io/apiserver/pkg/apis/example/v1"
	"k8s.io/apiserver/pkg/storage"
	suite "k8s.io/apiserver/pkg/storage/testing"

	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/registry/backing"
)

// TestConformance runs k8s.io/apiserver's storage tests. These do not apply:
//   - CreateWithTTL, GuaranteedUpdateWithTTL: no resource of ours has a time to live.
//   - GuaranteedUpdate, GuaranteedUpdateChecksStoredData, TransformationFailure, ListResourceVersionMatch,
//     Stats, WatchError, WatchErrorIsBlockingFurtherEvents, and those about error aggregation, decode
//     errors and unsafe deletes: they need a value transformer. Encryption at rest is the host's job.
//   - List, ListInconsistentContinuation, CompactRevision: they compact etcd or record its calls.
//   - Watch, ClusterScopedWatch, NamespaceScopedWatch: they select on spec.nodeName, which changes. Our
//     kinds offer only name and namespace. TestWatchFollowsSelectors takes their place.
//   - KeySchema: it stores objects with no name, which this store takes for damage.
//   - ConsistentList, DelayedWatchDelivery, WatcherTimeout, ProgressNotify, and those about periodic
//     bookmarks: they test the watch cache, or etcd's support for it.
//   - ListPaginationRareObject: it counts etcd's reads over 1,000 objects.
func TestConformance(t *testing.T) {
	type test = func(context.Context, *testing.T, storage.Interface)
	for name, run := range map[string]test{
		"Create": func(ctx context.Context, t *testing.T, s storage.Interface) {
			suite.RunTestCreate(ctx, t, s, func(_ context.Context, t *testing.T, _ string) {
				NewWithT(t).Expect(backingObjects(t, host)).To(ConsistOf(HaveField("Payload", Not(ContainSubstring("resourceVersion")))))
			})
		},
		"CreateWithKeyExist":                         suite.RunTestCreateWithKeyExist,
		"Get":                                        suite.RunTestGet,
		"UnconditionalDelete":                        suite.RunTestUnconditionalDelete,
		"ConditionalDelete":                          suite.RunTestConditionalDelete,
		"DeleteWithSuggestion":                       suite.RunTestDeleteWithSuggestion,
		"DeleteWithSuggestionAndConflict":            suite.RunTestDeleteWithSuggestionAndConflict,
		"DeleteWithConflict":                         suite.RunTestDeleteWithConflict,
		"DeleteWithSuggestionOfDeletedObject":        suite.RunTestDeleteWithSuggestionOfDeletedObject,
		"ValidateDeletionWithSuggestion":             suite.RunTestValidateDeletionWithSuggestion,
		"ValidateDeletionWithOnlySuggestionValid":    suite.RunTestValidateDeletionWithOnlySuggestionValid,
		"PreconditionalDeleteWithSuggestion":         suite.RunTestPreconditionalDeleteWithSuggestion,
		"PreconditionalDeleteWithOnlySuggestionPass": suite.RunTestPreconditionalDeleteWithOnlySuggestionPass,
		"GuaranteedUpdateWithConflict":               suite.RunTestGuaranteedUpdateWithConflict,
		"GuaranteedUpdateWithSuggestionAndConflict":  suite.RunTestGuaranteedUpdateWithSuggestionAndConflict,
		"GetListNonRecursive": func(ctx context.Context, t *testing.T, s storage.Interface) {
			suite.RunTestGetListNonRecursive(ctx, t, increaseRevision, s)
		},
		"GetListRecursivePrefix": suite.RunTestGetListRecursivePrefix,
		"ListContinuation": func(ctx context.Context, t *testing.T, s storage.Interface) {
			suite.RunTestListContinuation(ctx, t, s, nil)
		},
		"ListContinuationWithFilter": func(ctx context.Context, t *testing.T, s storage.Interface) {
			suite.RunTestListContinuationWithFilter(ctx, t, s, nil)
		},
		"ListPaging":          suite.RunTestListPaging,
		"NamespaceScopedList": suite.RunTestNamespaceScopedList,
		"DeleteTriggerWatch":  suite.RunTestDeleteTriggerWatch,
		"WatchFromNonZero":    suite.RunTestWatchFromNonZero,
		"WatchFromZero": func(ctx context.Context, t *testing.T, s storage.Interface) {
			suite.RunTestWatchFromZero(ctx, t, s, nil)
		},
		"WatchContextCancel":                     suite.RunTestWatchContextCancel,
		"WatchDeleteEventObjectHaveLatestRV":     suite.RunTestWatchDeleteEventObjectHaveLatestRV,
		"WatchInitializationSignal":              suite.RunTestWatchInitializationSignal,
		"SendInitialEventsBackwardCompatibility": suite.RunSendInitialEventsBackwardCompatibility,
		"WatchSemantics": func(ctx context.Context, t *testing.T, s storage.Interface) {
			suite.RunWatchSemantics(ctx, t, startingAt{s, increaseRevision(ctx, t)})
		},
		"WatchSemanticInitialEventsExtended": suite.RunWatchSemanticInitialEventsExtended,
		"WatchListMatchSingle":               suite.RunWatchListMatchSingle,
	} {
		t.Run(name, func(t *testing.T) { run(t.Context(), t, podStore(t)) })
	}
}

// startingAt reads revision 1 as "before the test". The host rightly answers 410 for the real one.
type startingAt struct {
	storage.Interface
	revision int64
}

func (s startingAt) Watch(ctx context.Context, key string, opts storage.ListOptions) (watch.Interface, error) {
	if opts.ResourceVersion == "1" {
		opts.ResourceVersion = strconv.FormatInt(s.revision, 10)
	}
	return s.Interface.Watch(ctx, key, opts)
}

func podStore(t *testing.T) *backing.Store {
	scheme := runtime.NewScheme()
	utilruntime.Must(example.AddToScheme(scheme))
	utilruntime.Must(examplev1.AddToScheme(scheme))
	codec := serializer.NewCodecFactory(scheme).LegacyCodec(examplev1.SchemeGroupVersion)
	return backing.New(emptyHost(t), schema.GroupResource{Resource: "pods"}, codec, func() runtime.Object { return &example.Pod{} })
}

func increaseRevision(ctx context.Context, t *testing.T) int64 {
	g := NewWithT(t)
	other := &storagev1.StoredObject{ObjectMeta: metav1.ObjectMeta{GenerateName: "other-"}}
	g.Expect(host.Create(ctx, other)).To(Succeed())
	revision, err := strconv.ParseInt(other.ResourceVersion, 10, 64)
	g.Expect(err).NotTo(HaveOccurred())
	return revision
}
