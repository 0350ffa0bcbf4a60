package gateway

import (
	"cmp"
	"context"
	"fmt"

	ingressv1 "github.com/openshift/api/operatoringress/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

const (
	// operatorDNSSince is the minor release of OpenShift 4 from which the ingress operator writes Gateways' records.
	operatorDNSSince = 19
	// istioLabel is on the Services for which it does.
	istioLabel = "gateway.istio.io/managed"
)

func (v *view) hasDNSOperator() bool {
	return v.facts.OpenShift && router.Since(v.facts, operatorDNSSince)
}

// operatorKeepsDNS goes by the Service, or while there is none by the class.
func (v *view) operatorKeepsDNS() bool {
	if !v.hasDNSOperator() {
		return false
	}
	if service := v.balancer.Service; service != nil {
		_, labelled := service.Labels[istioLabel]
		return labelled
	}
	return v.classes.find(v.goal.Class) == nil || v.classes.isIstio(v.goal.Class)
}

// readRecords never fails, so that it cannot keep a Gateway open. A failure shows in the waits.
func (v *view) readRecords(ctx context.Context) {
	if !v.hasDNSOperator() {
		return
	}
	var list ingressv1.DNSRecordList
	err := v.client.List(ctx, &list, client.InNamespace(router.Namespace), client.MatchingLabels{gatewayv1.GatewayNameLabelKey: v.name})
	if err != nil {
		err = fmt.Errorf("list the DNSRecords in %s: %w", router.Namespace, err)
	}
	if ctx.Err() == nil {
		v.records, v.recordsErr = list.Items, err
	}
}

// planClaim checks that a domain that is new to the Gateway leads nowhere else.
// The ingress operator would overwrite its record.
func (v *view) planClaim(plan *publish.Plan, former string) error {
	switch operators := v.operatorKeepsDNS(); {
	case v.urgent || v.dns.Claimed(v.goal.Domain) || operators && former == v.goal.Domain:
		return nil
	case operators:
		v.dns.PlanReadIfAllowed(plan, v.goal.Domain)
	default:
		v.dns.PlanRead(plan, v.goal.Domain, former)
	}
	return v.dns.Refusal(v.goal.Domain, v.balancer.Address())
}

// planRecords leads the domain to the balancer, or waits for the ingress operator to.
func (v *view) planRecords(plan *publish.Plan, former string) {
	var service *corev1.Service
	if len(plan.Steps) == 0 {
		service = v.service()
	}
	domain := v.goal.Domain
	switch {
	case !v.operatorKeepsDNS():
		if v.goal.Intent == router.Published || v.dns.Claimed(domain) {
			v.dns.Plan(plan, domain, former, service)
		}
		return
	case service == nil:
		return
	}
	// Records that we wrote before an upgrade to 4.19, or under another class, are the operator's now.
	plan.Remember(v.dns.Forget)
	if !router.InClusterDNS(v.facts, domain) {
		return
	}
	var record *ingressv1.DNSRecord
	for i := range v.records {
		if normalize.Host(v.records[i].Spec.DNSName) == "*."+domain {
			record = &v.records[i]
		}
	}
	if done, err := router.RecordPublished(record, v.balancer.Address()); !done {
		what := fmt.Sprintf("*.%s to lead to the Gateway %s", domain, v.name)
		plan.Add(router.Await(what, v.refresh).WithID("await-record").Failing(cmp.Or(err, v.recordsErr)))
	}
}

// planUnpublish removes the records that we wrote.
func (v *view) planUnpublish(plan *publish.Plan, domain string) {
	if v.operatorKeepsDNS() {
		domain = ""
	}
	var address string
	if isOurs(v.object) || v.leftover() {
		address = v.balancer.Address()
	}
	v.dns.PlanRemoved(plan, domain, address)
}

// planRecordsGone waits for the ingress operator's, whose late removal would take the name from the next router.
func (v *view) planRecordsGone(plan *publish.Plan) {
	if foreign := v.object != nil && !isOurs(v.object); !foreign && (len(v.records) > 0 || v.recordsErr != nil) {
		what := "the ingress operator to remove the records of the Gateway " + v.name
		plan.Add(router.Await(what, v.refresh).WithID("await-records-gone").Failing(v.recordsErr))
	}
}
