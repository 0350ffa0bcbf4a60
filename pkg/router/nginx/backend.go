package nginx

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

// Backend is NGINX as a router.Backend.
type Backend struct{}

// Controller is NGINX.
func (Backend) Controller() v1alpha1.Controller { return v1alpha1.NGINX }

// Unavailable is nil but for OpenShift's default router.
func (Backend) Unavailable(name string, facts cluster.Facts) error {
	return router.RefuseOpenShiftsDefault("NGINX", name, facts)
}

// Refusal says what NGINX cannot do of a goal, on any cluster.
func (Backend) Refusal(name string, goal router.Goal, _ cluster.Facts) error {
	switch {
	case goal.Selector != nil:
		return publish.Refusef("the ingress %s has a routeSelector, which NGINX does not support: "+
			"remove it, and give each Ingress the class %s instead", name, name)
	case len(validation.IsDNS1035Label(name+helmSuffix)) > 0:
		return publish.Refusef("the ingress %s cannot name NGINX's Service: "+
			"the first label of dnsName must start with a letter and have at most %d characters",
			name, validation.DNS1035LabelMaxLength-len(helmSuffix))
	}
	return nil
}

// Ports counts HTTP and HTTPS.
func (Backend) Ports() int { return 2 }

// Triggers are none: every change shows in a Service or a Deployment.
func (Backend) Triggers(bool) []cluster.Trigger { return nil }

// NewMemory returns a *Memory.
func (Backend) NewMemory() (string, router.Memory) { return "nginx", &Memory{} }

// List names the routers that are ours.
func (Backend) List(ctx context.Context, c client.Reader, _ cluster.Facts) (found []router.Listed, err error) {
	for _, o := range operators {
		objects, _, failure := o.list(ctx, c)
		err = errors.Join(err, failure)
		for _, object := range objects {
			if router.IsOurs(&object) {
				found = append(found, router.Listed{Name: object.GetName()})
			}
		}
	}
	return found, err
}
