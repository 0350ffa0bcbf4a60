// Package review finds every way into the cluster, for an ExposureReview.
//
// An entrance's scope comes from its load balancer, whatever any object says
// of it. The planners only add whether a managed one is as wanted.
package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// maxMessage bounds a message, which may quote the cloud or another controller.
const maxMessage = 800

// Cluster is what one review reads.
type Cluster struct {
	// Client is uncached.
	Client  client.Reader
	Facts   cluster.Facts
	Connect cloud.Connector
	// Stored is the stored objects and their planners.
	Stored publish.Snapshot
}

type entrance = v1alpha1.Entrance

var kindOrder = []v1alpha1.EntranceKind{
	v1alpha1.EntranceAPI, v1alpha1.EntranceAdminEndpoint, v1alpha1.EntranceRouter,
	v1alpha1.EntranceGateway, v1alpha1.EntranceService,
}

// Read never fails: what it cannot read is listed as Unknown. It leaves ReadAt to the caller.
func (c Cluster) Read(ctx context.Context) v1alpha1.ExposureReviewStatus {
	var (
		reads         sync.WaitGroup
		api, balanced []entrance
		wanted        desired
	)
	claims := standingClaims(c.Stored.Objects())
	reads.Go(func() { api = c.readAPI(ctx) })
	reads.Go(func() { wanted = c.readDesired(ctx, claims) })
	reads.Go(func() {
		// Each takes its own Services, and the rest are listed as they are.
		services := c.readServices(ctx)
		gateways := c.readGateways(ctx, services)
		owned := slices.Concat(c.admins(services, claims), c.readRouters(ctx, services, claims, gateways), gateways)
		balanced = append(services.rest(), owned...)
	})
	reads.Wait()

	entrances := append(balanced, api...)
	for i := range entrances {
		wanted.judge(&entrances[i])
		finish(&entrances[i])
	}
	slices.SortFunc(entrances, func(a, b entrance) int {
		return cmp.Or(slices.Index(kindOrder, a.Kind)-slices.Index(kindOrder, b.Kind), strings.Compare(a.Name, b.Name))
	})
	return v1alpha1.ExposureReviewStatus{
		Cluster: c.Facts.Domain, Lockdowns: c.lockdowns(), Entrances: entrances, NotCovered: c.notCovered(),
	}
}

func finish(e *entrance) {
	if e.Scope != v1alpha1.ScopePublic || e.ManagedBy != "" {
		e.CloseWith = ""
	}
	if len(e.AllowedCIDRBlocks) > 0 {
		e.AllowListEnforced = cmp.Or(e.AllowListEnforced, metav1.ConditionUnknown)
	}
	e.Host, e.Address = normalize.Line(e.Host), normalize.Line(e.Address)
	e.Message = normalize.Truncate(normalize.Line(e.Message), maxMessage)
}

func (c Cluster) lockdowns() []string {
	var names []string
	for _, object := range c.Stored.Objects() {
		if object.Owner.Resource == v1alpha1.Lockdowns {
			names = append(names, object.Owner.Name)
		}
	}
	return names
}

func (c Cluster) notCovered() []string {
	unseen := []string{
		"NodePorts, host ports and external IPs",
		"load balancers that no Service or Gateway names, such as those made by hand or for an Ingress",
		"tunnels, VPNs and peered networks",
	}
	if why := c.Facts.NoControlPlane(); why != "" {
		return append([]string{"the Kubernetes API, because " + why}, unseen...)
	}
	return unseen
}

// unlisted stands for all the entrances of a kind that could not be listed.
func unlisted(name string, kind v1alpha1.EntranceKind, err error) entrance {
	return entrance{Name: name + "/*", Kind: kind, Scope: v1alpha1.ScopeUnknown, Message: fmt.Sprintf("they could not be listed: %v", err)}
}

// note adds a sentence to an entrance's message.
func note(e *entrance, text string) {
	switch {
	case e.Message == "":
		e.Message = text
	case !strings.Contains(e.Message, text):
		e.Message += "; " + text
	}
}
