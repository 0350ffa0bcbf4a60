package ingress

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/router"
	"github.com/cloud-ingress/apiserver/pkg/router/gateway"
	"github.com/cloud-ingress/apiserver/pkg/router/nginx"
	"github.com/cloud-ingress/apiserver/pkg/router/openshift"
)

// backends are the ingress controllers. An entry that names none gets the first that is available.
var backends = []router.Backend{openshift.Backend{}, nginx.Backend{}, gateway.Backend{}}

// available lists the backends that could have a router of that name, the preferred one first.
func available(name string, facts cluster.Facts, preferred v1alpha1.Controller) (found []router.Backend) {
	for _, backend := range backends {
		switch {
		case backend.Unavailable(name, facts) != nil:
		case backend.Controller() == preferred:
			found = slices.Insert(found, 0, backend)
		default:
			found = append(found, backend)
		}
	}
	return found
}

// backendOf returns nil for a controller that this release does not know.
func backendOf(controller v1alpha1.Controller) router.Backend {
	for _, backend := range backends {
		if backend.Controller() == controller {
			return backend
		}
	}
	return nil
}

// Triggers are the routers' Services and Deployments, and whatever else a backend reads.
func (Endpoints) Triggers(onOpenShift bool) []cluster.Trigger {
	triggers := []cluster.Trigger{
		{Kind: corev1.SchemeGroupVersion.WithKind("Service"), Namespace: router.Namespace},
		{Kind: appsv1.SchemeGroupVersion.WithKind("Deployment"), Namespace: router.Namespace},
	}
	for _, backend := range backends {
		triggers = append(triggers, backend.Triggers(onOpenShift)...)
	}
	return triggers
}
