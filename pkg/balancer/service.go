// Package balancer reads what a Service's load balancer really does: whether it exists, whom it lets in
// and whether it has a healthy target. It also keeps its DNS records. The admin endpoint and the routers share it.
package balancer

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

const (
	// rebuildAnnotation holds a time. A change to any annotation makes the cloud controller look at the cloud again.
	rebuildAnnotation = v1alpha1.GroupName + "/rebuild-requested"
	// rebuildEvery gives the cloud controller time to act on one request before the next.
	rebuildEvery = 15 * time.Second
	// recheckEvery is how long client-go takes to let the three Events of such a sync through.
	recheckEvery = 15 * time.Minute
)

// Of identifies a Service's balancer to the cloud.
func Of(service *corev1.Service) cloud.ServiceBalancer {
	identity := cloud.ServiceBalancer{
		Name: cluster.BalancerName(service), Address: cluster.Address(service), Annotations: service.Annotations,
	}
	for _, port := range service.Spec.Ports {
		if port.Protocol == "" || port.Protocol == corev1.ProtocolTCP {
			identity.Ports = append(identity.Ports, port.Port)
		}
	}
	return identity
}

// Ranges is a Service's allow-list. The field wins over the annotation.
func Ranges(service *corev1.Service) []string {
	if ranges := service.Spec.LoadBalancerSourceRanges; len(ranges) > 0 {
		return normalize.CIDRs(ranges)
	}
	return normalize.CIDRs(strings.Split(service.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey], ","))
}

// Rebuild returns the step, unless one was just taken, that has the cloud controller replace a balancer that is gone.
// Edits are made to the Service in the same patch.
func Rebuild(c client.Client, service *corev1.Service, sync cluster.Sync, edits ...func(*corev1.Service)) []publish.Step {
	return resync(c, "rebuild the lost load balancer", service, sync.ReadAt.Add(-rebuildEvery), edits...)
}

// RestoreRules is Rebuild for rules that someone has changed in the cloud.
func RestoreRules(c client.Client, service *corev1.Service, sync cluster.Sync) []publish.Step {
	return resync(c, "restore the load balancer's allow-list", service, sync.ReadAt.Add(-rebuildEvery))
}

// Recheck is Rebuild for a change that the cloud controller has left to a person.
// Where we may not read the rules, only another sync can show that it was made.
func Recheck(c client.Client, service *corev1.Service, sync cluster.Sync) []publish.Step {
	if !sync.Manual || sync.ReadAt.Sub(sync.Time) < recheckEvery {
		return nil
	}
	return resync(c, "check the firewall again", service, sync.ReadAt.Add(-recheckEvery))
}

// resync has no step if the cloud controller has been asked since the given time.
func resync(c client.Client, purpose string, service *corev1.Service, since time.Time, edits ...func(*corev1.Service)) []publish.Step {
	if asked, _ := time.Parse(time.RFC3339, service.Annotations[rebuildAnnotation]); !asked.Before(since) {
		return nil
	}
	return []publish.Step{publish.Change("ask the cloud controller to "+purpose, func(ctx context.Context) error {
		return cluster.Patch(ctx, c, service, func(service *corev1.Service) error {
			metav1.SetMetaDataAnnotation(&service.ObjectMeta, rebuildAnnotation, time.Now().UTC().Format(time.RFC3339))
			for _, edit := range edits {
				edit(service)
			}
			return nil
		})
	}).WithID("resync-service")}
}
