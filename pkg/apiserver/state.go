package apiserver

import (
	"context"
	"fmt"

	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/metrics"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// readState serves a scrape. It takes no lock and calls no cloud.
func (s *Server) readState(ctx context.Context) (metrics.State, error) {
	ctx = request.WithNamespace(ctx, s.config.Namespace)
	strategies, err := list[*v1alpha1.PublishingStrategyList](ctx, s.storage[v1alpha1.PublishingStrategies])
	if err != nil {
		return metrics.State{}, err
	}
	schemes, err := list[*v1alpha1.APISchemeList](ctx, s.storage[v1alpha1.APISchemes])
	if err != nil {
		return metrics.State{}, err
	}
	ledger, err := publish.ReadLedger(ctx, s.config.client)
	if err != nil {
		return metrics.State{}, err
	}
	return metrics.State{Strategies: strategies.Items, Schemes: schemes.Items, Dirty: ledger.Dirty}, nil
}

func list[L runtime.Object](ctx context.Context, storage rest.Storage) (L, error) {
	var typed L
	lister, ok := storage.(rest.Lister)
	if !ok {
		return typed, fmt.Errorf("%T cannot list", storage)
	}
	found, err := lister.List(ctx, &metainternalversion.ListOptions{})
	if err != nil {
		return typed, fmt.Errorf("list the stored objects: %w", err)
	}
	if typed, ok = found.(L); !ok {
		return typed, fmt.Errorf("a list gave %T, not %T", found, typed)
	}
	return typed, nil
}
