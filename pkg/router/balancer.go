package router

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/balancer"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// cleanupFinalizer is on a Service from before its balancer is made until after it is gone.
const cleanupFinalizer = "service.kubernetes.io/load-balancer-cleanup"

// Balancer is a router's load balancer, as its Service shows it.
type Balancer struct {
	Traits cloud.ServiceTraits
	// Service is nil if there is none.
	Service *corev1.Service
	// failure is why the cloud controller cannot bring the balancer to the Service's spec.
	failure error
	sync    cluster.Sync
}

// Read looks at the Service afresh.
func (b *Balancer) Read(ctx context.Context, c client.Reader, name string) error {
	service, err := cluster.Find[corev1.Service](ctx, c, Namespace, name)
	if err != nil {
		return fmt.Errorf("read the Service %s/%s: %w", Namespace, name, err)
	}
	fresh := Balancer{Traits: b.Traits, Service: service}
	if fresh.Exists() {
		// Events only explain. Not being able to read them must not keep a router from being closed.
		sync, err := cluster.LastSync(ctx, c, service)
		fresh.failure, fresh.sync = cmp.Or(err, sync.Err), sync
	}
	if ctx.Err() == nil {
		*b = fresh
	}
	return ctx.Err()
}

// Live reports whether the Service asks for a balancer.
func (b *Balancer) Live() bool {
	return b.Service != nil && b.Service.DeletionTimestamp == nil &&
		b.Service.Spec.Type == corev1.ServiceTypeLoadBalancer
}

// Exists reports whether there is a balancer, or may be one at any moment.
func (b *Balancer) Exists() bool {
	return b.Live() || (b.Service != nil && slices.Contains(b.Service.Finalizers, cleanupFinalizer))
}

// Address is the balancer's host name or IP address, or "" if it has none.
func (b *Balancer) Address() string {
	if !b.Exists() {
		return ""
	}
	return cluster.Address(b.Service)
}

// Asked is the scope and type that the Service's annotations ask for. There must be a Service.
func (b *Balancer) Asked() (v1alpha1.Listening, v1alpha1.BalancerType) {
	return b.Traits.Scope(b.Service.Annotations), b.Traits.Type(b.Service.Annotations)
}

// Scope is the actual exposure, or "" if there is no balancer. Where scope
// changes in place the annotations run ahead of the cloud, and the address tells.
func (b *Balancer) Scope() v1alpha1.Listening {
	if !b.Exists() {
		return ""
	}
	if shown := cloud.ScopeOfAddress(b.Address()); b.Traits.ScopeInPlace && shown != "" {
		return shown
	}
	return b.Traits.Scope(b.Service.Annotations)
}

// MayBePublic reports whether the balancer is public, or is asked to be.
func (b *Balancer) MayBePublic() bool {
	return b.Exists() && (b.Scope() == v1alpha1.External || b.Traits.Scope(b.Service.Annotations) == v1alpha1.External)
}

// Ranges is the Service's allow-list.
func (b *Balancer) Ranges() []string {
	if b.Service == nil {
		return nil
	}
	return balancer.Ranges(b.Service)
}

// Report describes the balancer of the router that serves a domain.
func (b *Balancer) Report(domain string) publish.Report {
	report := publish.Report{Host: "*." + domain, Address: b.Address(), Ranges: b.Ranges()}
	if report.Address != "" {
		report.Scope = b.Scope()
	}
	return report
}

// Serves reports whether the Service shows a balancer with that scope. Only the cloud can say more.
func (b *Balancer) Serves(scope v1alpha1.Listening) bool {
	return b.Live() && b.Address() != "" && b.Scope() == scope && b.Traits.Scope(b.Service.Annotations) == scope
}

// LastSync is what the cloud controller's Events last reported, which is only a hint.
func (b *Balancer) LastSync() cluster.Sync { return b.sync }

// Await waits for the cloud controller, and passes on a failure that it has reported.
func (b *Balancer) Await(what string, refresh func(context.Context) error) publish.Step {
	if b.Service != nil {
		what += Finalizers("Service", b.Service)
	}
	return Await(what, refresh).Failing(b.failure)
}

// Finalizers ends the description of a wait with the finalizers that keep a deleted object. It is "" if there are none.
func Finalizers(kind string, object metav1.Object) string {
	finalizers := object.GetFinalizers()
	if object.GetDeletionTimestamp() == nil || len(finalizers) == 0 {
		return ""
	}
	return fmt.Sprintf(" (the %s %s still has the finalizer %s)", kind, object.GetName(),
		strings.Join(finalizers, " and "))
}

// Await is a short wait after the commit.
func Await(what string, refresh func(context.Context) error) publish.Step {
	return publish.Await(what, WaitTimeout, refresh).AfterCommit()
}
