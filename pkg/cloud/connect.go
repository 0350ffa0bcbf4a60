package cloud

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync"

	configv1 "github.com/openshift/api/config/v1"
	"golang.org/x/net/http/httpproxy"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// The ConfigMap into which OpenShift injects the authorities that the cluster trusts.
const (
	TrustedCAConfigMap = "trusted-ca-bundle"
	trustedCAKey       = "ca-bundle.crt"
)

// ErrNoCredentials means that the cloud's Secret does not exist.
var ErrNoCredentials = errors.New(v1alpha1.NoCredentials)

// Platform is a cloud that the server can use.
type Platform struct {
	// Secret names the Secret with its credentials.
	Secret string
	// New makes a Provider, without calling the cloud. Its errors must not quote the credentials.
	New func(Access) (Provider, error)
}

// Access is all that a Provider is given. It has no other source of credentials.
type Access struct {
	Facts       cluster.Facts
	Credentials map[string][]byte
	HTTP        *http.Client
	// Token, if set, is used in place of any token file that the Credentials name.
	Token TokenSource
}

// TokenSource gives a ServiceAccount's token, to be exchanged for short-lived credentials.
type TokenSource func(context.Context) (string, error)

// Connections makes Providers. It reads the credentials at each use, so that a
// rotation needs no restart, and keeps a Provider for as long as nothing has changed.
type Connections struct {
	Client    client.Reader
	Namespace string
	Platforms map[configv1.PlatformType]Platform
	// Transport, if set, stands in for the network.
	Transport http.RoundTripper

	mu       sync.Mutex
	settings settings
	provider Provider
	http     *http.Client
}

type settings struct {
	Facts       cluster.Facts
	Credentials map[string][]byte
	TrustedCAs  string
}

// For returns the Connector for one write or one repair. It connects on first use, and once.
func (c *Connections) For(facts cluster.Facts) Connector {
	// Not a mutex: a caller with little time must not wait out one with more.
	connecting := semaphore.NewWeighted(1)
	var provider Provider
	return func(ctx context.Context) (_ Provider, err error) {
		if err := connecting.Acquire(ctx, 1); err != nil {
			return nil, fmt.Errorf("read the cloud credentials: %w", err)
		}
		defer connecting.Release(1)
		if provider == nil {
			provider, err = c.connect(ctx, facts)
		}
		return provider, err
	}
}

func (c *Connections) connect(ctx context.Context, facts cluster.Facts) (Provider, error) {
	platform, supported := c.Platforms[facts.Platform]
	if !supported {
		return nil, publish.Refusef("this needs a cloud, and the cluster's platform is %q; the supported ones are %v",
			facts.Platform, slices.Sorted(maps.Keys(c.Platforms)))
	}
	current, err := c.read(ctx, facts, platform.Secret)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.provider != nil && equality.Semantic.DeepEqual(current, c.settings) {
		return c.provider, nil
	}
	httpClient, err := c.httpClient(current)
	if err != nil {
		return nil, err
	}
	provider, err := platform.New(Access{Facts: facts, Credentials: current.Credentials, HTTP: httpClient})
	if err != nil {
		return nil, fmt.Errorf("use the cloud credentials in the Secret %s/%s: %w", c.Namespace, platform.Secret, err)
	}
	if c.http != nil {
		c.http.CloseIdleConnections()
	}
	c.settings, c.provider, c.http = current, provider, httpClient
	return provider, nil
}

func (c *Connections) read(ctx context.Context, facts cluster.Facts, secretName string) (settings, error) {
	// No provider depends on the version, and its type cannot be compared.
	facts.Version = nil
	current := settings{Facts: facts}
	var reads errgroup.Group
	reads.Go(func() error {
		secret, err := cluster.Find[corev1.Secret](ctx, c.Client, c.Namespace, secretName)
		switch {
		case err != nil:
			return fmt.Errorf("read the cloud credentials: %w", err)
		case secret == nil:
			return fmt.Errorf("%w: create the Secret %s/%s, or apply the CredentialsRequest that makes it",
				ErrNoCredentials, c.Namespace, secretName)
		}
		current.Credentials = secret.Data
		return nil
	})
	reads.Go(func() error {
		bundle, err := cluster.Find[corev1.ConfigMap](ctx, c.Client, c.Namespace, TrustedCAConfigMap)
		if err != nil {
			return fmt.Errorf("read the trusted authorities: %w", err)
		}
		if bundle != nil {
			current.TrustedCAs = bundle.Data[trustedCAKey]
		}
		return nil
	})
	err := reads.Wait()
	return current, err
}

func (c *Connections) httpClient(s settings) (*http.Client, error) {
	if c.Transport != nil {
		return &http.Client{Transport: c.Transport}, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if s.TrustedCAs != "" {
		var err error
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM([]byte(s.TrustedCAs)) {
			return nil, fmt.Errorf("the key %s of the ConfigMap %s/%s holds no PEM certificate", trustedCAKey, c.Namespace, TrustedCAConfigMap)
		}
	}
	proxy := httpproxy.FromEnvironment()
	if cluster := s.Facts.Proxy; cluster.HTTPProxy != "" || cluster.HTTPSProxy != "" {
		proxy = &httpproxy.Config{HTTPProxy: cluster.HTTPProxy, HTTPSProxy: cluster.HTTPSProxy, NoProxy: cluster.NoProxy}
	}
	proxyFor := proxy.ProxyFunc()
	return &http.Client{Transport: utilnet.SetTransportDefaults(&http.Transport{
		Proxy:               func(request *http.Request) (*url.URL, error) { return proxyFor(request.URL) },
		TLSClientConfig:     config,
		MaxIdleConnsPerHost: 8,
	})}, nil
}
