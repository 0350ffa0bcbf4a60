package certs

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/pkg/cluster"
)

const (
	pollInterval = 5 * time.Second
	syncTimeout  = 30 * time.Second
	// trustDelay is the time that every instance of the host gets to load a new caBundle.
	trustDelay = time.Minute
	// overlap is the time that every replica gets to move to a new certificate.
	overlap = 15 * time.Minute
)

// SelfManaged is a serving certificate that the replicas share through a Secret. A renewal drops
// no request: the new CA joins the APIService's caBundle first, the replicas move to the new
// certificate a minute later, and the old CA leaves after 15 minutes. Deleting the Secret forces one.
type SelfManaged struct {
	client client.Client
	opts   Options
	served atomic.Pointer[keyPair]

	// trusted is the newest pair seen in the caBundle, since trustedAt. Only sync uses them.
	trusted   *keyPair
	trustedAt time.Time
	// awaitsMigration is true while the old CRDs have the APIService.
	awaitsMigration bool

	mu        sync.Mutex
	listeners []dynamiccertificates.Listener
}

var _ dynamiccertificates.CertKeyContentProvider = (*SelfManaged)(nil)

// NewSelfManaged loads or makes the certificate, and sets the caBundle if the APIService leads to
// this server. The client must be uncached.
func NewSelfManaged(ctx context.Context, c client.Client, opts Options) (*SelfManaged, error) {
	m := &SelfManaged{client: c, opts: opts.withDefaults()}
	if err := m.sync(ctx); err != nil {
		return nil, fmt.Errorf("set up the serving certificate: %w", err)
	}
	return m, nil
}

// Run renews the certificate and corrects the caBundle until ctx ends. Call it once.
func (m *SelfManaged) Run(ctx context.Context) {
	_ = wait.DelayFunc(m.pause).Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		if err := m.sync(ctx); err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not maintain the serving certificate; trying again")
		}
		return false, nil
	})
}

// pause is short before a migration, since the API is down from its switch until the caBundle is set.
func (m *SelfManaged) pause() time.Duration {
	if m.awaitsMigration {
		return time.Second
	}
	return pollInterval
}

// Name identifies the certificate in the library's logs.
func (m *SelfManaged) Name() string {
	return "self-managed::" + m.opts.Namespace + "/" + m.opts.SecretName
}

// CurrentCertKeyContent returns the certificate and the key to serve, as PEM.
func (m *SelfManaged) CurrentCertKeyContent() (cert, key []byte) {
	pair := m.served.Load()
	return pair.chain, pair.key
}

// AddListener asks for notice whenever the certificate to serve changes.
func (m *SelfManaged) AddListener(listener dynamiccertificates.Listener) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.listeners = append(m.listeners, listener)
}

func (m *SelfManaged) sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	// The host rewrites the APIService's status in bursts while a server starts.
	backoff := wait.Backoff{Steps: 10, Duration: 20 * time.Millisecond, Factor: 1.5, Jitter: 0.5}
	return retry.OnError(backoff, lostRace, func() error { return m.syncOnce(ctx) })
}

func (m *SelfManaged) syncOnce(ctx context.Context) error {
	// The APIService is read before the Secret, so a bundle from a stale Secret meets a conflict.
	service, err := cluster.Find[apiregistrationv1.APIService](ctx, m.client, "", APIServiceName)
	if err != nil {
		return fmt.Errorf("read APIService %s: %w", APIServiceName, err)
	}
	m.awaitsMigration = service != nil && service.Spec.Service == nil
	ring, err := m.syncSecret(ctx)
	if err != nil {
		return err
	}
	if !leadsHere(service, m.opts) {
		m.serve(ctx, ring.current)
		return nil
	}
	if err := setBundle(ctx, m.client, service, ring.bundle()); err != nil {
		m.trusted = nil
		return err
	}
	if !ring.current.equal(m.trusted) {
		m.trusted, m.trustedAt = ring.current, time.Now()
	}
	m.serve(ctx, m.choose(ring))
	return nil
}

func (m *SelfManaged) syncSecret(ctx context.Context) (keyring, error) {
	secret, err := m.readSecret(ctx)
	if err != nil {
		return keyring{}, err
	}
	ring, served := m.parseKeyring(ctx, secret), m.served.Load()
	switch {
	case !ring.current.lasts(renewBefore):
		// If the Secret was lost, only the running replicas know what the host trusts.
		ring.previous = cmp.Or(served, ring.current)
		if ring.current, err = issue(m.opts.host()); err != nil {
			return keyring{}, fmt.Errorf("issue a certificate: %w", err)
		}
	case ring.previous != nil && ring.current.equal(served) && ring.current.age() > overlap:
		ring.previous = nil
	default:
		return ring, nil
	}
	return ring, m.writeSecret(ctx, secret, ring)
}

// choose stays with the previous certificate until the host is sure to trust the current one.
func (m *SelfManaged) choose(ring keyring) *keyPair {
	if time.Since(m.trustedAt) < trustDelay && ring.previous.lasts(clockSkew) && !ring.current.equal(m.served.Load()) {
		return ring.previous
	}
	return ring.current
}

func (m *SelfManaged) serve(ctx context.Context, pair *keyPair) {
	if pair.equal(m.served.Swap(pair)) {
		return
	}
	klog.FromContext(ctx).Info("Serving a self-managed certificate", "host", m.opts.host(), "expires", pair.leaf.NotAfter)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, listener := range m.listeners {
		listener.Enqueue()
	}
}
