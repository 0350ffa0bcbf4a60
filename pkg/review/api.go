package review

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/endpoint/api"
)

// readAPI returns nothing for a cluster without a control plane of its own.
func (c Cluster) readAPI(ctx context.Context) []entrance {
	if c.Facts.NoControlPlane() != "" {
		return nil
	}
	e := entrance{Name: api.Family, Kind: v1alpha1.EntranceAPI, Host: "api." + c.Facts.Domain}
	switch balancers, err := c.observeAPI(ctx); {
	case err != nil:
		e.Scope, e.Message = v1alpha1.ScopeUnknown, err.Error()
	case balancers.Public() == nil:
		e.Scope, e.Address = v1alpha1.ScopePrivate, balancers.Internal().Address
	default:
		// Even one without a listener or a record: either takes a single call to add.
		e.Scope, e.Address = v1alpha1.ScopePublic, balancers.Public().Address
		e.AllowedCIDRBlocks, _ = api.Admitted(balancers)
		if e.AllowedCIDRBlocks != nil {
			e.AllowListEnforced = metav1.ConditionTrue
		}
		e.CloseWith = "kubectl cloudingress private --api"
	}
	return []entrance{e}
}

// observeAPI goes without the ledger, by which a balancer is gone as soon as the cloud has accepted its deletion.
func (c Cluster) observeAPI(ctx context.Context) (cloud.APIBalancers, error) {
	provider, err := c.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return provider.ObserveAPI(ctx, cloud.APIRequest{Memory: new(json.RawMessage), FindAllowList: true})
}
