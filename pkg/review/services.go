package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/balancer"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/admin"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// pageSize bounds how many whole objects are in memory at once.
const pageSize = 500

const gatewayLabel = "gateway.networking.k8s.io/gateway-name"

// service is the little that is kept of a Service with a load balancer.
type service struct {
	entrance
	key client.ObjectKey
	// addresses are all those in its status.
	addresses []string
	// balancerName is the cloud controller's name for its balancer.
	balancerName string
	asksPublic   bool
	isAdmin      bool
	isOurs       bool
	gateway      string
	// taken is true once it is listed as a part of another entrance.
	taken bool
}

// services are those with a load balancer, in all namespaces.
type services struct {
	byNamespace map[string][]*service
	// asked has the scope at each address that does not show its own.
	asked map[string]v1alpha1.EntranceScope
	// err is why some may be missing.
	err error
}

func (c Cluster) readServices(ctx context.Context) *services {
	found := &services{byNamespace: map[string][]*service{}, asked: map[string]v1alpha1.EntranceScope{}}
	var opaque []*service
	traits := cloud.TraitsOf(c.Facts.Platform)
	// No selector on spec.type: a Service that has just changed its type keeps its balancer for a while.
	for page, more := "", true; more; more = page != "" {
		var list corev1.ServiceList
		if found.err = c.Client.List(ctx, &list, client.Limit(pageSize), client.Continue(page)); found.err != nil {
			break
		}
		for i := range list.Items {
			lb := &router.Balancer{Traits: traits, Service: &list.Items[i]}
			if !lb.Exists() && cluster.Address(lb.Service) == "" {
				continue
			}
			s := newService(lb)
			found.byNamespace[s.key.Namespace] = append(found.byNamespace[s.key.Namespace], s)
			if s.Scope == v1alpha1.ScopeUnknown && s.Address != "" {
				opaque = append(opaque, s)
			}
		}
		page = list.Continue
	}
	c.askCloud(ctx, opaque)
	for _, s := range opaque {
		found.asked[s.Address] = s.Scope
	}
	return found
}

func newService(lb *router.Balancer) *service {
	object := lb.Service
	s := &service{
		entrance: entrance{
			Name: "service/" + object.Namespace + "/" + object.Name, Kind: v1alpha1.EntranceService,
			AllowedCIDRBlocks: balancer.Ranges(object),
		},
		key: client.ObjectKeyFromObject(object), balancerName: cluster.BalancerName(object),
		asksPublic: lb.Traits.Scope(object.Annotations) == v1alpha1.External,
		isAdmin:    object.Namespace == admin.Namespace && admin.HasOurLabel(object),
		isOurs:     router.IsOurs(object),
		gateway:    object.Labels[gatewayLabel],
	}
	for _, ingress := range object.Status.LoadBalancer.Ingress {
		address := cmp.Or(ingress.IP, cloud.NormalizeHost(ingress.Hostname))
		s.addresses = append(s.addresses, address)
		widen(&s.entrance, address, scopeOf(cloud.ScopeOfAddress(address)))
	}
	// The annotations are the cloud controller's, and mean nothing to the controller of another class.
	heeded := lb.Live() && object.Spec.LoadBalancerClass == nil
	switch {
	case s.Scope == "" && !heeded:
		s.Scope, s.Message = v1alpha1.ScopeUnknown, "its status has no address"
	case s.Scope == "" && s.asksPublic:
		s.Scope, s.Message = v1alpha1.ScopePublic, "it has no address yet"
	case s.Scope == "":
		s.Scope, s.Message = v1alpha1.ScopePrivate, "it has no address yet"
	case s.Scope == v1alpha1.ScopePrivate && heeded && s.asksPublic && lb.Traits.ScopeInPlace:
		s.Scope, s.Message = v1alpha1.ScopePublic, "its annotations have asked for a public load balancer"
	case s.Scope == v1alpha1.ScopePublic && !s.asksPublic:
		s.Message = stillPublic
	}
	if lb.Live() {
		s.CloseWith = closeService(object)
	} else {
		note(&s.entrance, "its load balancer is still being deleted")
	}
	return s
}

const stillPublic = "its annotations ask for an internal load balancer, but the one that it has is public"

// closeService keeps the Service for clients in the cluster. Only one with a balancer may have an allow-list.
func closeService(object *corev1.Service) string {
	patch := `"spec":{"type":"ClusterIP"}`
	if len(object.Spec.LoadBalancerSourceRanges) > 0 {
		patch = `"spec":{"type":"ClusterIP","loadBalancerSourceRanges":null}`
	}
	if _, has := object.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey]; has {
		patch = fmt.Sprintf(`"metadata":{"annotations":{%q:null}},%s`, corev1.AnnotationLoadBalancerSourceRangesKey, patch)
	}
	return fmt.Sprintf("kubectl -n %s patch service %s --type merge -p '{%s}'", object.Namespace, object.Name, patch)
}

// take returns the entrance of the first of the named Services that has a balancer, under another name.
// Any others stay in the list.
func (all *services) take(name string, kind v1alpha1.EntranceKind, namespace string, candidates ...string) entrance {
	for _, s := range all.byNamespace[namespace] {
		if !s.taken && slices.Contains(candidates, s.key.Name) {
			s.taken, s.Name, s.Kind = true, name, kind
			return s.entrance
		}
	}
	if all.err != nil {
		return entrance{Name: name, Kind: kind, Scope: v1alpha1.ScopeUnknown, Message: "its Service could not be read"}
	}
	return entrance{Name: name, Kind: kind, Scope: v1alpha1.ScopeAbsent}
}

// rest lists the Services that no other entrance has taken.
func (all *services) rest() []entrance {
	var entrances []entrance
	for _, inNamespace := range all.byNamespace {
		for _, s := range inNamespace {
			if !s.taken {
				entrances = append(entrances, s.entrance)
			}
		}
	}
	if all.err != nil {
		entrances = append(entrances, unlisted("service", v1alpha1.EntranceService, all.err))
	}
	return entrances
}

// admins lists the admin endpoints that are claimed, and those that were left behind.
func (c Cluster) admins(all *services, claimed claims) []entrance {
	names := claimed.names(admin.Family)
	for _, s := range all.byNamespace[admin.Namespace] {
		if s.isAdmin && !slices.Contains(names, s.key.Name) {
			names = append(names, s.key.Name)
		}
	}
	var entrances []entrance
	for _, name := range names {
		e := all.take(admin.Family+"/"+name, v1alpha1.EntranceAdminEndpoint, admin.Namespace, name)
		e.Host = name + "." + c.Facts.Domain
		entrances = append(entrances, e)
	}
	return entrances
}
