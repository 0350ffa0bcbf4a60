package review

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/ingress"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

const gatewayGroup = "gateway.networking.k8s.io"

// gateway is the part of a Gateway that says where it listens.
type gateway struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Listeners []struct {
			Hostname string `json:"hostname"`
		} `json:"listeners"`
	} `json:"spec"`
	Status struct {
		Addresses []struct {
			Value string `json:"value"`
		} `json:"addresses"`
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// readGateways finds none on a cluster without the Gateway API.
func (c Cluster) readGateways(ctx context.Context, all *services) []entrance {
	for _, version := range []string{"v1", "v1beta1"} {
		switch entrances, err := c.listGateways(ctx, version, all); {
		case err == nil:
			return append(entrances, all.leftByGateways()...)
		case !cluster.IsAbsent(err):
			return append(entrances, unlisted("gateway", v1alpha1.EntranceGateway, err))
		}
	}
	return nil
}

func (c Cluster) listGateways(ctx context.Context, version string, all *services) (entrances []entrance, err error) {
	for page, more := "", true; more; more = page != "" {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(schema.GroupVersionKind{Group: gatewayGroup, Version: version, Kind: "GatewayList"})
		if err := c.Client.List(ctx, &list, client.Limit(pageSize), client.Continue(page)); err != nil {
			return entrances, err
		}
		for _, item := range list.Items {
			var g gateway
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &g); err != nil {
				return entrances, err
			}
			entrances = append(entrances, g.entrance(all))
		}
		page = list.GetContinue()
	}
	return entrances, nil
}

func (g *gateway) entrance(all *services) entrance {
	var addresses []string
	for _, address := range g.Status.Addresses {
		addresses = append(addresses, cloud.NormalizeHost(address.Value))
	}
	// Some controllers make a Service for each Gateway, and it knows more than the Gateway's status.
	var e entrance
	for _, s := range all.byNamespace[g.Namespace] {
		if s.gateway == g.Name && !s.taken {
			s.taken, e = true, s.entrance
			addresses = slices.DeleteFunc(addresses, func(address string) bool { return slices.Contains(s.addresses, address) })
			break
		}
	}
	for _, address := range addresses {
		widen(&e, address, all.scopeAt(address))
	}
	switch {
	case e.Scope == "" && meta.IsStatusConditionFalse(g.Status.Conditions, "Accepted"):
		e.Scope, e.Message = v1alpha1.ScopeAbsent, "its controller has not accepted it"
	case e.Scope == "":
		e.Scope, e.Message = v1alpha1.ScopeUnknown, "its status has no address"
	case e.Scope == v1alpha1.ScopeUnknown && e.Message == "":
		e.Message = errOpaqueAddress.Error()
	}
	e.Name, e.Kind = "gateway/"+g.Namespace+"/"+g.Name, v1alpha1.EntranceGateway
	if g.Namespace == router.Namespace && router.IsOurs(g) {
		e.Name = ingress.Family + "/" + g.Name
	}
	if len(g.Spec.Listeners) > 0 {
		e.Host = g.Spec.Listeners[0].Hostname
	}
	e.CloseWith = fmt.Sprintf("kubectl -n %s delete gateways.%s %s", g.Namespace, gatewayGroup, g.Name)
	return e
}

// leftByGateways lists the Services that outlast a Gateway of ours, as while it is being replaced.
func (all *services) leftByGateways() (entrances []entrance) {
	for _, s := range all.byNamespace[router.Namespace] {
		if !s.taken && s.gateway != "" && s.isOurs {
			entrances = append(entrances, all.take(ingress.Family+"/"+s.gateway, v1alpha1.EntranceGateway, router.Namespace, s.key.Name))
		}
	}
	return entrances
}

// scopeAt also knows the addresses for which the cloud was asked, since Gateways may share a Service elsewhere.
func (all *services) scopeAt(address string) v1alpha1.EntranceScope {
	if scope, asked := all.asked[address]; asked {
		return scope
	}
	return scopeOf(cloud.ScopeOfAddress(address))
}
