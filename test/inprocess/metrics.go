package inprocess

import (
	"testing"

	"k8s.io/component-base/metrics/legacyregistry"
)

// CounterTotal adds up the series of a counter that have a label with the given value. All replicas in a process share it.
func CounterTotal(t testing.TB, name, labelValue string) (total float64) {
	t.Helper()
	families, err := legacyregistry.DefaultGatherer.Gather()
	if err != nil {
		t.Fatalf("gather the metrics: %v", err)
	}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				if family.GetName() == name && label.GetValue() == labelValue {
					total += series.GetCounter().GetValue()
				}
			}
		}
	}
	return total
}
