// Package metrics defines what the server exports at /metrics.
package metrics

import (
	"time"

	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"
)

const namespace = "cloud_ingress"

var (
	writes = metrics.NewHistogramVec(&metrics.HistogramOpts{
		Namespace: namespace, Name: "write_duration_seconds",
		Help:    "How long writes took, from the wait for the lock to the reply, by HTTP status code.",
		Buckets: []float64{0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 15, 25, 34},
	}, []string{"resource", "action", "code"})
	changes = metrics.NewCounterVec(&metrics.CounterOpts{
		Namespace: namespace, Name: "changes_total",
		Help: "Writes and repairs, by their outcome in the history. An undo has the outcome Undone.",
	}, []string{"resource", "action", "outcome"})
	drift = metrics.NewCounterVec(&metrics.CounterOpts{
		Namespace: namespace, Name: "drift_total",
		Help: "Times that an endpoint left its spec with no write from anyone.",
	}, []string{"endpoint"})
	cloudCalls = metrics.NewCounterVec(&metrics.CounterOpts{
		Namespace: namespace, Name: "cloud_calls_total",
		Help: "Calls to the cloud, retries included.",
	}, []string{"operation", "result"})
)

func init() { legacyregistry.MustRegister(writes, changes, drift, cloudCalls) }

// Write counts a write that went for the lock.
func Write(resource, action, code string, took time.Duration) {
	writes.WithLabelValues(resource, action, code).Observe(took.Seconds())
}

// Change counts an entry of the history.
func Change(resource, action, outcome string) {
	changes.WithLabelValues(resource, action, outcome).Inc()
}

// Drift counts a drift of one endpoint.
func Drift(endpoint string) { drift.WithLabelValues(endpoint).Inc() }

// CloudCall counts one attempt at a cloud call.
func CloudCall(operation, result string) { cloudCalls.WithLabelValues(operation, result).Inc() }
