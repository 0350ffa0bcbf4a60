package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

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

// failureLifetime is how long a failure counts without being repeated. The cloud controller retries every five minutes
// at the slowest, and client-go passes an Event as often, so an older one has ended in a success whose Event was dropped.
const failureLifetime = 11 * time.Minute

// Sync is the cloud controller's latest word on a Service. It is only a hint, since Events are dropped and expire.
type Sync struct {
	// Version tells one word from the next. It is empty if there is none.
	Version string
	// Err is why the balancer could not be made or changed.
	Err error
	// Manual is true if Err asks a person to make a change that the controller may not make.
	Manual bool
	// Time is when it was said, and ReadAt when that was read.
	Time, ReadAt time.Time
}

// LastSync reads the cloud controller's Events on a Service.
func LastSync(ctx context.Context, c client.Reader, service *corev1.Service) (Sync, error) {
	var events corev1.EventList
	err := c.List(ctx, &events, client.InNamespace(service.Namespace), client.MatchingFields{"involvedObject.uid": string(service.UID)})
	if err != nil {
		return Sync{ReadAt: time.Now()}, fmt.Errorf("read the Events of the Service %s/%s: %w", service.Namespace, service.Name, err)
	}
	// Timestamps have whole seconds, which cannot order two Events of one write.
	slices.SortFunc(events.Items, func(a, b corev1.Event) int {
		order, _ := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
		return order
	})
	var last Sync
	// leftUndone is a change that the controller may not make. It reports success all the same.
	var leftUndone error
	for _, event := range events.Items {
		at, reported := event.LastTimestamp.Time, fmt.Errorf("the cloud controller reports: %s", event.Message)
		switch event.Reason {
		case "EnsuringLoadBalancer":
			leftUndone = nil
		case "LoadBalancerManualChange":
			leftUndone = reported
			last = Sync{Version: event.ResourceVersion, Time: at, Err: reported, Manual: true}
		case "EnsuredLoadBalancer":
			last = Sync{Version: event.ResourceVersion, Time: at, Err: leftUndone, Manual: leftUndone != nil}
		case "SyncLoadBalancerFailed":
			last = Sync{Version: event.ResourceVersion, Time: at}
			if time.Since(at) < failureLifetime {
				last.Err = reported
			}
		}
	}
	last.ReadAt = time.Now()
	return last, nil
}
