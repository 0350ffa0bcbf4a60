package router

import (
	"fmt"

	ingressv1 "github.com/openshift/api/operatoringress/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
)

// RecordPublished reports whether a DNSRecord, which may be nil, has the address, and the ingress
// operator has nothing against it.
// That is only a hint of what the zones hold: the operator writes status when a zone's condition changes,
// so the conditions, and observedGeneration with them, may date from an earlier address.
func RecordPublished(record *ingressv1.DNSRecord, address string) (bool, error) {
	if record == nil {
		return false, nil
	}
	leadsHere := len(record.Spec.Targets) == 1 && normalize.Host(record.Spec.Targets[0]) == address
	if !leadsHere || record.DeletionTimestamp != nil {
		return false, nil
	}
	done := len(record.Status.Zones) > 0
	for _, zone := range record.Status.Zones {
		inZone, err := publishedIn(zone)
		if err != nil {
			return false, err
		}
		done = done && inZone
	}
	return done, nil
}

// publishedIn reads the condition Published, or Failed where an old operator has only that.
func publishedIn(zone ingressv1.DNSZoneStatus) (bool, error) {
	for _, reading := range []struct {
		kind      string
		good, bad metav1.ConditionStatus
	}{
		{"Published", metav1.ConditionTrue, metav1.ConditionFalse},
		{"Failed", metav1.ConditionFalse, metav1.ConditionTrue},
	} {
		for _, condition := range zone.Conditions {
			if condition.Type != reading.kind {
				continue
			}
			if condition.Status == string(reading.bad) {
				return false, fmt.Errorf("the ingress operator cannot write the record: %s", condition.Message)
			}
			return condition.Status == string(reading.good), nil
		}
	}
	return false, nil
}
