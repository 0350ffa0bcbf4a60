package review

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

const (
	// maxLookups is above AWS's default quota of 50 Network Load Balancers in a region.
	maxLookups    = 64
	lookupsAtOnce = 8
)

var (
	errOpaqueAddress = errors.New("its address does not show its scope")
	errTooMany       = fmt.Errorf("a review asks the cloud about at most %d load balancers", maxLookups)
)

// askCloud settles the scope of Services whose address does not show it. Annotations alone never make one private.
func (c Cluster) askCloud(ctx context.Context, opaque []*service) {
	// If not all can be asked about, routers go first, and then those whose annotations claim that they are closed.
	slices.SortStableFunc(opaque, func(a, b *service) int { return a.rank() - b.rank() })
	var lookups errgroup.Group
	lookups.SetLimit(lookupsAtOnce)
	asked := 0
	for _, s := range opaque {
		switch {
		case len(s.addresses) > 1 || !cloud.HasReadableScope(s.Address):
			note(&s.entrance, errOpaqueAddress.Error())
		case asked == maxLookups:
			s.settle("", errTooMany)
		default:
			asked++
			lookups.Go(func() error { s.settle(c.readScope(ctx, s)); return nil })
		}
	}
	_ = lookups.Wait()
}

func (s *service) rank() int {
	switch {
	case s.key.Namespace == router.Namespace:
		return 0
	case !s.asksPublic:
		return 1
	}
	return 2
}

func (c Cluster) readScope(ctx context.Context, s *service) (v1alpha1.Listening, error) {
	provider, err := c.Connect(ctx)
	if err != nil {
		return "", err
	}
	reader, ok := provider.(cloud.ScopeReader)
	if !ok {
		return "", errOpaqueAddress
	}
	return reader.ReadScope(ctx, cloud.ServiceBalancer{Name: s.balancerName, Address: s.Address})
}

func (s *service) settle(scope v1alpha1.Listening, err error) {
	switch {
	case err != nil && s.asksPublic:
		s.Scope = v1alpha1.ScopePublic
		note(&s.entrance, "that is by its annotations: "+err.Error())
	case err != nil:
		note(&s.entrance, "its load balancer could not be read: "+err.Error())
	case scope == "":
		// It may be too new for the cloud's reads, or in another account.
		note(&s.entrance, "the cloud shows no load balancer at its address")
	default:
		s.Scope = scopeOf(scope)
		if s.Scope == v1alpha1.ScopePublic && !s.asksPublic {
			note(&s.entrance, stillPublic)
		}
	}
}
