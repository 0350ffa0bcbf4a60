package certs

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

const serviceHost = "cloud-ingress-apiserver.openshift-cloud-ingress-operator.svc"

// replica serves TLS as the library does: it reloads the certificate only when it is told to.
type replica struct {
	t        *testing.T
	provider *SelfManaged
	loaded   atomic.Pointer[tls.Certificate]
}

// load returns a replica that keeps the certificate that it started with.
func load(t *testing.T, c client.Client) *replica {
	t.Helper()
	provider, err := NewSelfManaged(t.Context(), c, Options{})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	r := &replica{t: t, provider: provider}
	provider.AddListener(r)
	r.Enqueue()
	return r
}

func start(t *testing.T, c client.Client) *replica {
	t.Helper()
	r := load(t, c)
	go r.provider.Run(t.Context())
	return r
}

func (r *replica) Enqueue() {
	certificate, err := tls.X509KeyPair(r.provider.CurrentCertKeyContent())
	if err != nil {
		r.t.Error(err)
	}
	r.loaded.Store(&certificate)
}

func (r *replica) serial() string { return r.loaded.Load().Leaf.SerialNumber.String() }

// handshake connects as the aggregator would, with this caBundle.
func (r *replica) handshake(bundle []byte, host string) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	clientSide, serverSide := net.Pipe()
	ctx, cancel := context.WithCancel(r.t.Context())
	defer cancel()
	server := tls.Server(serverSide, &tls.Config{Certificates: []tls.Certificate{*r.loaded.Load()}})
	go func() { _ = server.HandshakeContext(ctx) }() // The client reports any failure.
	return tls.Client(clientSide, &tls.Config{RootCAs: roots, ServerName: host, CurvePreferences: []tls.CurveID{tls.X25519}}).HandshakeContext(ctx)
}

func newHost() client.WithWatch {
	scheme := runtime.NewScheme()
	utilruntime.Must(corev1.AddToScheme(scheme))
	utilruntime.Must(apiregistrationv1.AddToScheme(scheme))
	return fake.NewClientBuilder().WithScheme(scheme).WithInterceptorFuncs(interceptor.Funcs{Patch: createOnApply}).Build()
}

// createOnApply gives an applied object a resourceVersion, which the fake's own apply does not.
func createOnApply(ctx context.Context, c client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	if patch.Type() == types.ApplyPatchType {
		return c.Create(ctx, object)
	}
	return c.Patch(ctx, object, patch, options...)
}

func registered(t *testing.T) client.WithWatch {
	t.Helper()
	c := newHost()
	NewWithT(t).Expect(Register(t.Context(), c, Options{}, nil)).To(Succeed())
	return c
}

func apiService(t *testing.T, c client.Client) *apiregistrationv1.APIService {
	t.Helper()
	service := &apiregistrationv1.APIService{}
	NewWithT(t).Expect(c.Get(t.Context(), client.ObjectKey{Name: "v1alpha1.cloudingress.managed.openshift.io"}, service)).To(Succeed())
	return service
}

func edit(t *testing.T, c client.Client, change func(*apiregistrationv1.APIService)) *apiregistrationv1.APIService {
	t.Helper()
	service := apiService(t, c)
	change(service)
	NewWithT(t).Expect(c.Update(t.Context(), service)).To(Succeed())
	return apiService(t, c)
}

func secret(t *testing.T, c client.Client) *corev1.Secret {
	t.Helper()
	secret, key := &corev1.Secret{}, client.ObjectKey{Namespace: "openshift-cloud-ingress-operator", Name: "cloud-ingress-apiserver-self-signed"}
	NewWithT(t).Expect(c.Get(t.Context(), key, secret)).To(Succeed())
	return secret
}
