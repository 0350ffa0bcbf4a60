package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/version"
)

const (
	// fieldManager owns what a run writes.
	fieldManager = "cloud-ingress-conformance"
	// requestTimeout is longer than the 34 s that a write may take.
	requestTimeout = 45 * time.Second
)

// way is one address of the cluster's API.
type way struct {
	client.Client
	discovery discovery.DiscoveryInterface
}

// connection reaches the cluster by the kubeconfig's address or by the run's admin endpoint, whichever works.
type connection struct {
	config            *rest.Config
	interval, timeout time.Duration
	// admin is nil while the cluster's domain is not known.
	given, admin *way
	current      atomic.Pointer[way]
	// serverVersion is from the server's latest reply.
	serverVersion atomic.Pointer[string]
}

func newConnection(config *rest.Config, interval, timeout time.Duration) (_ *connection, err error) {
	config = rest.CopyConfig(config)
	c := &connection{config: config, interval: interval, timeout: timeout}
	config.QPS, config.UserAgent, config.WarningHandler = -1, fieldManager, rest.NoWarnings{}
	// A closed balancer drops packets, and does not refuse them.
	config.Timeout, config.Dial = requestTimeout, (&net.Dialer{Timeout: connectTimeout}).DialContext
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return versionReader{next: next, into: &c.serverVersion}
	})
	c.given, err = newWay(config)
	c.current.Store(c.given)
	return c, err
}

func newWay(config *rest.Config) (*way, error) {
	scheme := cluster.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	c, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, err
	}
	// An older server would otherwise drop a field that it does not know, and accept the rest.
	c = client.WithFieldValidation(client.WithFieldOwner(c, fieldManager), "Strict")
	d, err := discovery.NewDiscoveryClientForConfig(config)
	return &way{Client: c, discovery: d}, err
}

// expectDomain adds the way through the admin endpoint. Without a domain it goes by the kubeconfig's api.<domain>,
// since after a kill the cluster may have no other way to tell it.
func (c *connection) expectDomain(domain string) error {
	server, _, err := rest.DefaultServerUrlFor(c.config)
	if err != nil {
		return err
	}
	if under, isAPI := strings.CutPrefix(server.Hostname(), "api."); domain == "" && isAPI {
		domain = under
	}
	proxy, err := proxyFor(c.config, domain)
	if err != nil || domain == "" || isSimulated(c.config, domain, proxy) {
		return err
	}
	config := rest.CopyConfig(c.config)
	// The API server picks its certificate by name, so the credentials go only to the one that the kubeconfig trusts.
	config.ServerName = cmp.Or(config.ServerName, server.Hostname())
	config.Host, config.Proxy = (&url.URL{Scheme: "https", Host: string(adminTarget(domain))}).String(), http.ProxyURL(proxy)
	wasOnAdmin := c.current.Load() != c.given
	if c.admin, err = newWay(config); err == nil && wasOnAdmin {
		c.current.Store(c.admin)
	}
	return err
}

// tryEachWay is for the first contact, at which a wrong kubeconfig should fail at once.
func (c *connection) tryEachWay(call func(client.Client) error) error {
	err := call(c.given)
	if err == nil || isAnswer(err) || c.admin == nil || call(c.admin) != nil {
		return err
	}
	c.current.Store(c.admin)
	return nil
}

// do makes a call, and repeats it while the cluster is busy or out of reach. So the call must be idempotent.
func (c *connection) do(ctx context.Context, call func(*way) error) error {
	return poll(ctx, c.interval, c.timeout, func() error {
		used := c.current.Load()
		switch err := call(used); {
		case err == nil || ctx.Err() != nil:
			return err
		case !isAnswer(err):
			c.current.CompareAndSwap(used, c.other(used))
			return notYet{err}
		case isBusy(err):
			return notYet{err}
		default:
			return err
		}
	})
}

func (c *connection) other(than *way) *way {
	if than == c.given && c.admin != nil {
		return c.admin
	}
	return c.given
}

func (c *connection) get(ctx context.Context, object client.Object) error {
	return c.do(ctx, func(w *way) error { return w.Get(ctx, client.ObjectKeyFromObject(object), object) })
}

func (c *connection) list(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	return c.do(ctx, func(w *way) error { return w.List(ctx, list, options...) })
}

func (c *connection) delete(ctx context.Context, object client.Object) error {
	return c.do(ctx, func(w *way) error { return client.IgnoreNotFound(w.Delete(ctx, object)) })
}

// isAnswer tells what the cluster said from a failure to reach it.
func isAnswer(err error) bool {
	_, isStatus := errors.AsType[*apierrors.StatusError](err)
	return isStatus || meta.IsNoMatchError(err)
}

func isBusy(err error) bool {
	return apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err) ||
		apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err)
}

// versionReader notes the version in the server's replies.
type versionReader struct {
	next http.RoundTripper
	into *atomic.Pointer[string]
}

func (v versionReader) RoundTrip(request *http.Request) (*http.Response, error) {
	reply, err := v.next.RoundTrip(request)
	if err == nil && reply.Header.Get(version.Header) != "" {
		v.into.Store(new(reply.Header.Get(version.Header)))
	}
	return reply, err
}

// notYet marks an error that time may cure.
type notYet struct{ error }

func (n notYet) Unwrap() error { return n.error }

// poll repeats an attempt for as long as it returns notYet, and gives the last reason if time runs out.
func poll(ctx context.Context, interval, timeout time.Duration, attempt func() error) error {
	for deadline := time.Now().Add(timeout); ; {
		err := attempt()
		pending, isPending := errors.AsType[notYet](err)
		if !isPending {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %v: %w", timeout, pending.error)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(interval):
		}
	}
}
