package apiserver

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/metrics"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/registry"
	"github.com/cloud-ingress/apiserver/registry/backing"
)

// readState serves a scrape. It takes no lock and calls no cloud.
func (s *Server) readState(ctx context.Context) (metrics.State, error) {
	strategies, unreadableStrategies, err := readStored[v1alpha1.PublishingStrategy](ctx, s.config, v1alpha1.PublishingStrategies)
	if err != nil {
		return metrics.State{}, err
	}
	schemes, unreadableSchemes, err := readStored[v1alpha1.APIScheme](ctx, s.config, v1alpha1.APISchemes)
	if err != nil {
		return metrics.State{}, err
	}
	lockdowns, unreadableLockdowns, err := readStored[v1alpha1.Lockdown](ctx, s.config, v1alpha1.Lockdowns)
	if err != nil {
		return metrics.State{}, err
	}
	ledger, err := publish.ReadLedger(ctx, s.config.client)
	if err != nil {
		return metrics.State{}, err
	}
	state := metrics.State{
		Strategies: strategies, Schemes: schemes, Lockdowns: lockdowns, Dirty: ledger.Dirty,
		Unreadable: slices.Concat(unreadableStrategies, unreadableSchemes, unreadableLockdowns),
	}
	if entrances := s.entrances.Load(); entrances != nil {
		state.Entrances = *entrances
	}
	return state, nil
}

// readStored goes to the storage itself, because a list skips what it cannot read.
func readStored[T any, P cluster.Object[T]](
	ctx context.Context, config *Config, resource string,
) (objects []T, unreadable []publish.Owner, err error) {
	store := backing.New(config.client, v1alpha1.Resource(resource), registry.StorageCodec(), func() runtime.Object {
		return P(new(T))
	})
	found, skipped, err := store.All(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("list the stored %s: %w", resource, err)
	}
	for _, object := range found {
		if typed, ok := object.(P); ok && typed.GetNamespace() == config.Namespace {
			objects = append(objects, *typed)
		}
	}
	for _, name := range skipped {
		if name.Namespace == config.Namespace {
			unreadable = append(unreadable, publish.Owner{Resource: resource, Namespace: name.Namespace, Name: name.Name})
		}
	}
	return objects, unreadable, nil
}
