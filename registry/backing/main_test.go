package backing_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/assets"
	"github.com/cloud-ingress/apiserver/registry/backing"
)

// The tests share one control plane, and so do not run in parallel.
var (
	controlPlane *envtest.Environment
	host         client.WithWatch
)

func TestMain(m *testing.M) {
	if err := runWithControlPlane(m); err != nil {
		log.Fatal(err)
	}
}

func runWithControlPlane(m *testing.M) (err error) {
	ctrllog.SetLogger(logr.Discard())
	binaries, err := assets.Kubernetes(context.Background())
	if err != nil {
		return err
	}
	controlPlane = &envtest.Environment{
		UseExistingCluster:       new(false),
		CRDDirectoryPaths:        []string{"../../artifacts/deploy/base/crds.yaml"},
		ErrorIfCRDPathMissing:    true,
		ControlPlaneStartTimeout: 2 * time.Minute,
		ControlPlane:             envtest.ControlPlane{Etcd: &envtest.Etcd{Path: binaries.Etcd}, KubectlPath: binaries.Kubectl},
	}
	server := controlPlane.ControlPlane.GetAPIServer()
	server.Path = binaries.APIServer
	// The library's tests compare revisions, so the host must write nothing of its own.
	server.Configure().Set("endpoint-reconciler-type", "none").Set("feature-gates", "APIServerIdentity=false").
		Set("advertise-address", "127.0.0.1")
	defer func() { err = errors.Join(err, controlPlane.Stop()) }()
	config, err := controlPlane.Start()
	if err != nil {
		return err
	}
	if host, err = client.NewWithWatch(config, hostOptions()); err != nil {
		return err
	}
	m.Run()
	return nil
}

func hostOptions() client.Options {
	scheme := runtime.NewScheme()
	utilruntime.Must(storagev1.AddToScheme(scheme))
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(storagev1.SchemeGroupVersion.WithKind("StoredObject"), meta.RESTScopeRoot)
	return client.Options{Scheme: scheme, Mapper: mapper}
}

// emptyHost returns a client of the control plane, with no backing objects in it.
func emptyHost(t *testing.T) client.WithWatch {
	t.Helper()
	NewWithT(t).Expect(host.DeleteAllOf(t.Context(), &storagev1.StoredObject{})).To(Succeed())
	return host
}

func inMemoryHost() client.WithWatch {
	return fake.NewClientBuilder().WithScheme(hostOptions().Scheme).Build()
}

func onBothHosts(t *testing.T, test func(*testing.T, client.WithWatch)) {
	t.Run("real", func(t *testing.T) { test(t, emptyHost(t)) })
	t.Run("in memory", func(t *testing.T) { test(t, inMemoryHost()) })
}

func publicCodec() runtime.Codec {
	scheme := runtime.NewScheme()
	utilruntime.Must(v1alpha1.AddToScheme(scheme))
	return serializer.NewCodecFactory(scheme).LegacyCodec(v1alpha1.SchemeGroupVersion)
}

func schemeStore(c client.WithWatch) *backing.Store {
	return backing.New(c, v1alpha1.Resource(v1alpha1.APISchemes), publicCodec(), func() runtime.Object { return &v1alpha1.APIScheme{} })
}

func strategyStore(c client.WithWatch) *backing.Store {
	return backing.New(c, v1alpha1.Resource(v1alpha1.PublishingStrategies), publicCodec(), func() runtime.Object { return &v1alpha1.PublishingStrategy{} })
}

func key(name string) string { return backing.Key(v1alpha1.APISchemes, "ns", name) }

func apiScheme(name string) *v1alpha1.APIScheme {
	return &v1alpha1.APIScheme{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}}
}

func mustCreate(t *testing.T, store *backing.Store, obj *v1alpha1.APIScheme) *v1alpha1.APIScheme {
	t.Helper()
	out := &v1alpha1.APIScheme{}
	NewWithT(t).Expect(store.Create(t.Context(), backing.Key(v1alpha1.APISchemes, obj.Namespace, obj.Name), obj, out, 0)).To(Succeed())
	return out
}

func get(ctx context.Context, store *backing.Store, name string) (*v1alpha1.APIScheme, error) {
	out := &v1alpha1.APIScheme{}
	if err := store.Get(ctx, key(name), storage.GetOptions{}, out); err != nil {
		return nil, err
	}
	return out, nil
}

func relabel(ctx context.Context, store *backing.Store, preconditions *storage.Preconditions, labels map[string]string) error {
	return store.GuaranteedUpdate(ctx, key("a"), &v1alpha1.APIScheme{}, false, preconditions,
		storage.SimpleUpdate(func(obj runtime.Object) (runtime.Object, error) {
			obj.(*v1alpha1.APIScheme).Labels = labels
			return obj, nil
		}), nil)
}

func remove(ctx context.Context, store *backing.Store, name string, preconditions *storage.Preconditions) error {
	return store.Delete(ctx, key(name), &v1alpha1.APIScheme{}, preconditions, storage.ValidateAllObjectFunc, nil, storage.DeleteOptions{})
}

func backingObjects(t *testing.T, c client.Client) []storagev1.StoredObject {
	t.Helper()
	list := &storagev1.StoredObjectList{}
	NewWithT(t).Expect(c.List(t.Context(), list)).To(Succeed())
	return list.Items
}

func watchAll(t *testing.T, store *backing.Store, opts storage.ListOptions) watch.Interface {
	t.Helper()
	opts.Recursive = true
	w, err := store.Watch(t.Context(), "/apischemes", opts)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return w
}

func nextEvent(t *testing.T, w watch.Interface) (event watch.Event) {
	t.Helper()
	NewWithT(t).Eventually(w.ResultChan(), time.Minute).Should(Receive(&event))
	return event
}

// nextChange gives the next event as, for example, "ADDED rh-api".
func nextChange(t *testing.T, w watch.Interface) string {
	t.Helper()
	event := nextEvent(t, w)
	return fmt.Sprintf("%s %s", event.Type, event.Object.(*v1alpha1.APIScheme).Name)
}
