package operators

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	ingressv1 "github.com/openshift/api/operatoringress/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

const recordFinalizer = "operator.openshift.io/ingress-dns"

func recordName(router *operatorv1.IngressController) string { return router.Name + "-wildcard" }

// ensureRecord leaves the record on the old target for as long as the Service has no address.
func (p *pass) ensureRecord(ctx context.Context, router *operatorv1.IngressController, target sim.Address) (*ingressv1.DNSRecord, error) {
	record, err := find[ingressv1.DNSRecord](ctx, p.client, router.Namespace, recordName(router))
	if err != nil || target == (sim.Address{}) {
		return record, err
	}
	spec := recordSpec("*."+router.Status.Domain, target, ingressv1.DNSManagementPolicy(wishOf(router).DNSManagementPolicy))
	if record != nil {
		return record, p.edit(ctx, record, func() { record.Spec = spec })
	}
	record = &ingressv1.DNSRecord{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: router.Namespace, Name: recordName(router),
		Labels:          map[string]string{routerOwnerLabel: router.Name},
		Finalizers:      []string{recordFinalizer},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(router, operatorv1.GroupVersion.WithKind("IngressController"))},
	}}
	return record, p.create(ctx, record)
}

func recordSpec(host string, target sim.Address, policy ingressv1.DNSManagementPolicy) ingressv1.DNSRecordSpec {
	spec := ingressv1.DNSRecordSpec{
		DNSName: host + ".", RecordTTL: 30, DNSManagementPolicy: policy,
		RecordType: ingressv1.CNAMERecordType, Targets: []string{target.Host},
	}
	if target.Host == "" {
		spec.RecordType, spec.Targets = ingressv1.ARecordType, []string{target.IP}
	}
	return spec
}

func (p *pass) publishRecords(ctx context.Context, dns configv1.DNSSpec) error {
	var records ingressv1.DNSRecordList
	if err := p.client.List(ctx, &records); err != nil || p.cloud == nil {
		return err
	}
	memory := map[types.UID]*attempt{}
	for i := range records.Items {
		record := &records.Items[i]
		last := carryOver(p.records, memory, record.UID)
		if input := fmt.Sprint(record.Generation, terminating(record), zonesOf(dns)); last.due(input, p.now) {
			sync := p.publishRecord
			if terminating(record) {
				sync = p.withdrawRecord
			}
			err := sync(ctx, record, zonesOf(dns))
			if _, refused := errors.AsType[cloudFailure](err); err == nil || refused {
				last.record(input, p.now, err)
			} else {
				p.note(err)
			}
		}
		p.wakeAt(last.again)
	}
	p.records = memory
	return nil
}

// publishRecord writes to every zone whatever the router's scope. It trusts its own
// status, so it does not fix a record that someone else has changed. It writes status only
// when a zone's condition changes, so observedGeneration falls behind at the second new target.
func (p *pass) publishRecord(ctx context.Context, record *ingressv1.DNSRecord, zones []configv1.DNSZone) error {
	status := ingressv1.DNSRecordStatus{ObservedGeneration: record.Generation}
	var failure error
	for _, zone := range zones {
		published := publishedIn(record, zone)
		if published.Status != string(metav1.ConditionTrue) || record.Status.ObservedGeneration != record.Generation {
			published = p.publishInZone(record, zone)
		}
		if published.Status == string(metav1.ConditionFalse) {
			failure = cloudFailure{errors.New(published.Message)}
		}
		status.Zones = append(status.Zones, ingressv1.DNSZoneStatus{DNSZone: zone, Conditions: []ingressv1.DNSZoneCondition{published}})
	}
	if same(status.Zones, record.Status.Zones) {
		return failure
	}
	if err := setStatus(ctx, p, record, &record.Status, status); err != nil {
		return err
	}
	return failure
}

func (p *pass) publishInZone(record *ingressv1.DNSRecord, zone configv1.DNSZone) ingressv1.DNSZoneCondition {
	last := publishedIn(record, zone)
	outcome := func(status metav1.ConditionStatus, reason, message string) ingressv1.DNSZoneCondition {
		since := last.LastTransitionTime
		if last.Status != string(status) {
			since = metav1.NewTime(p.now).Rfc3339Copy()
		}
		return ingressv1.DNSZoneCondition{
			Type: ingressv1.DNSRecordPublishedConditionType, Status: string(status), Reason: reason, Message: message,
			LastTransitionTime: since,
		}
	}
	if record.Spec.DNSManagementPolicy == ingressv1.UnmanagedDNS || len(record.Spec.Targets) == 0 {
		return outcome(metav1.ConditionUnknown, "UnmanagedDNS", "")
	}
	target := sim.Address{Host: record.Spec.Targets[0]}
	if record.Spec.RecordType == ingressv1.ARecordType {
		target = sim.Address{IP: record.Spec.Targets[0]}
	}
	if err := p.cloud.PublishRecord(zone, strings.TrimSuffix(record.Spec.DNSName, "."), target); err != nil {
		return outcome(metav1.ConditionFalse, "ProviderError", err.Error())
	}
	if last.Status == string(metav1.ConditionTrue) {
		return outcome(metav1.ConditionTrue, "ProviderSuccess", "The record was replaced")
	}
	return outcome(metav1.ConditionTrue, "ProviderSuccess", "The record was written")
}

func (p *pass) withdrawRecord(ctx context.Context, record *ingressv1.DNSRecord, zones []configv1.DNSZone) error {
	for _, zone := range zones {
		if publishedIn(record, zone).Status != string(metav1.ConditionTrue) {
			continue
		}
		if err := p.cloud.DeleteRecord(zone, strings.TrimSuffix(record.Spec.DNSName, ".")); err != nil {
			return cloudFailure{err}
		}
	}
	return p.removeFinalizer(ctx, record, recordFinalizer)
}

func zonesOf(dns configv1.DNSSpec) (zones []configv1.DNSZone) {
	for _, zone := range []*configv1.DNSZone{dns.PrivateZone, dns.PublicZone} {
		if zone != nil {
			zones = append(zones, *zone)
		}
	}
	return zones
}

// publishedIn returns a zone's Published condition, which is zero if it has none.
func publishedIn(record *ingressv1.DNSRecord, zone configv1.DNSZone) ingressv1.DNSZoneCondition {
	for _, status := range record.Status.Zones {
		if status.DNSZone.ID == zone.ID && maps.Equal(status.DNSZone.Tags, zone.Tags) && len(status.Conditions) > 0 {
			return status.Conditions[0]
		}
	}
	return ingressv1.DNSZoneCondition{}
}
