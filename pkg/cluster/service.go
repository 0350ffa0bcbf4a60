package cluster

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Address is the host name or IP address of a Service's load balancer, or "" if it has none yet.
func Address(service *corev1.Service) string {
	if service == nil || len(service.Status.LoadBalancer.Ingress) == 0 {
		return ""
	}
	first := service.Status.LoadBalancer.Ingress[0]
	if first.Hostname != "" {
		return strings.ToLower(first.Hostname)
	}
	return first.IP
}

// BalancerName is what the cloud controller calls a Service's load balancer.
func BalancerName(service *corev1.Service) string {
	name := "a" + strings.ReplaceAll(string(service.UID), "-", "")
	return name[:min(len(name), 32)]
}

// Sync is the cloud controller's latest word on a Service. Its Events are the
// only sign of a failure: the Service keeps its old address.
type Sync struct {
	// Version tells one word from the next. It is empty if there is none.
	Version string
	// Err is why the balancer could not be made or changed.
	Err error
}

// LastSync reads the cloud controller's Events on a Service.
func LastSync(ctx context.Context, c client.Reader, service *corev1.Service) (Sync, error) {
	var events corev1.EventList
	err := c.List(ctx, &events, client.InNamespace(service.Namespace), client.MatchingFields{"involvedObject.uid": string(service.UID)})
	if err != nil {
		return Sync{}, fmt.Errorf("read the Events of the Service %s/%s: %w", service.Namespace, service.Name, err)
	}
	var last Sync
	for _, event := range events.Items {
		// Timestamps have whole seconds, which cannot order two Events of one write.
		if order, err := resourceversion.CompareResourceVersion(event.ResourceVersion, last.Version); err == nil && order < 0 {
			continue
		}
		switch event.Reason {
		case "EnsuredLoadBalancer":
			last = Sync{Version: event.ResourceVersion}
		case "SyncLoadBalancerFailed":
			last = Sync{Version: event.ResourceVersion, Err: fmt.Errorf("the cloud controller reports: %s", event.Message)}
		}
	}
	return last, nil
}
