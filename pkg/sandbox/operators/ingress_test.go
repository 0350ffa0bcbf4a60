package operators_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	operatorv1 "github.com/openshift/api/operator/v1"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

const (
	internal   = `{"scope":"Internal"}`
	nlb        = `{"scope":"External","providerParameters":{"type":"AWS","aws":{"type":"NLB"}}}`
	autoDelete = `{"metadata":{"annotations":{"ingress.operator.openshift.io/auto-delete-load-balancer":""}}}`
)

func (h harness) publish(balancer string) {
	h.patch(router("default"), `{"spec":{"endpointPublishingStrategy":{"type":"LoadBalancerService","loadBalancer":%s}}}`, balancer)
}

func (h harness) conditions(name string) map[string]string {
	conditions := map[string]string{}
	for _, c := range read(h, router(name)).Status.Conditions {
		conditions[c.Type] = string(c.Status)
	}
	return conditions
}

func TestAScopeChangeOnAWSWaitsForTheServiceToBeDeleted(t *testing.T) {
	onAWS(t, recent, func(h harness) {
		h.publish(internal)
		h.Expect(read(h, router("default")).Status.EndpointPublishingStrategy.LoadBalancer.Scope).To(Equal(operatorv1.InternalLoadBalancer))
		h.Expect(h.conditions("default")).To(And(HaveKeyWithValue("Available", "True"), HaveKeyWithValue("Progressing", "True")))
		h.Expect(h.appsReach(stranger)).To(BeTrue())

		h.delete(service("router-default"))
		h.Expect(h.exposed("router-default")).To(BeZero())
		h.Expect(h.appsReach(insider)).To(BeTrue())
		h.Expect(h.conditions("default")).To(HaveKeyWithValue("Progressing", "False"))
	})
}

func TestScopeIsFixedUntilTheUpgradeTo410(t *testing.T) {
	onAWS(t, operators.Options{OpenShiftVersion: "4.9.0"}, func(h harness) {
		h.patch(router("default"), autoDelete)
		h.publish(internal)
		h.delete(service("router-default"))
		h.Expect(h.appsReach(stranger)).To(BeTrue())

		h.wrote(operators.SetVersion(h.ctx, h.Cluster, "4.10.0"))
		h.Expect(h.appsReach(stranger)).To(BeFalse())
		h.Expect(h.appsReach(insider)).To(BeTrue())
	})
}

func TestATypeChangeByRelease(t *testing.T) {
	for release, want := range map[string]struct {
		nlb       bool
		balancers int
	}{"4.11.0": {false, 1}, "4.12.0": {true, 2}, "4.21.0": {true, 2}, "4.22.0": {true, 1}} {
		t.Run(release, func(t *testing.T) {
			onAWS(t, operators.Options{OpenShiftVersion: release}, func(h harness) {
				h.patch(router("default"), autoDelete)
				h.publish(nlb)
				h.Expect(read(h, service("router-default")).Annotations["service.beta.kubernetes.io/aws-load-balancer-type"] == "nlb").To(Equal(want.nlb))
				h.Expect(h.exposed("router-default")).To(Equal(want.balancers))
			})
		})
	}
}

func TestIdleTimeoutAndRangesByRelease(t *testing.T) {
	for release, want := range map[string]struct {
		timeout string
		open    bool
	}{"4.10.0": {"", true}, "4.11.0": {"1800", true}, "4.12.0": {"1800", false}} {
		t.Run(release, func(t *testing.T) {
			onAWS(t, operators.Options{OpenShiftVersion: release}, func(h harness) {
				h.publish(`{"allowedSourceRanges":["198.51.100.0/24"],"providerParameters":
					{"type":"AWS","aws":{"type":"Classic","classicLoadBalancer":{"connectionIdleTimeout":"30m"}}}}`)
				h.Expect(read(h, service("router-default")).Annotations["service.beta.kubernetes.io/aws-load-balancer-connection-idle-timeout"]).To(Equal(want.timeout))
				h.Expect(h.appsReach(stranger)).To(Equal(want.open))
			})
		})
	}
}

func TestEmptiedRangesStayOnTheService(t *testing.T) {
	onAWS(t, recent, func(h harness) {
		h.publish(`{"allowedSourceRanges":["198.51.100.0/24"]}`)
		h.publish(`{"allowedSourceRanges":null}`)
		h.Expect(h.appsReach(stranger)).To(BeFalse())
		h.Expect(h.conditions("default")).To(HaveKeyWithValue("Progressing", "True"))

		h.patch(service("router-default"), `{"spec":{"loadBalancerSourceRanges":null}}`)
		h.Expect(h.appsReach(stranger)).To(BeTrue())
		h.Expect(h.conditions("default")).To(HaveKeyWithValue("Progressing", "False"))
	})
}

func TestADeletedDefaultComesBackPublic(t *testing.T) {
	onAWS(t, recent, func(h harness) {
		h.patch(router("default"), autoDelete)
		h.publish(internal)
		h.delete(router("default"))
		h.Expect(h.exists(router("default")) || h.exists(service("router-default"))).To(BeFalse())
		time.Sleep(time.Minute)
		h.Expect(h.appsReach(stranger)).To(BeTrue())
	})
}

func TestARouterKeepsItsFirstDomainAndLeavesNothingBehind(t *testing.T) {
	onAWS(t, recent, func(h harness) {
		before, second := h.Cloud.Inventory(), router("second")
		second.Spec.Domain = "second." + h.domain()
		h.create(second)
		h.patch(second, `{"spec":{"domain":"third.%s"}}`, h.domain())
		h.Expect(h.Cloud.Reach(stranger, "a.second."+h.domain(), 443).Backend).To(Equal("openshift-ingress/router-second"))
		h.Expect(h.Cloud.Reach(stranger, "a.third."+h.domain(), 443).Reached).To(BeFalse())
		h.delete(second)
		h.Expect(h.Cloud.Inventory()).To(Equal(before))
	})
}

func TestATakenDomainIsRefusedAndAForeignOneGetsNoDNS(t *testing.T) {
	onAWS(t, recent, func(h harness) {
		h.create(router("twin"))
		h.Expect(h.conditions("twin")).To(HaveKeyWithValue("Admitted", "False"))
		h.Expect(h.exists(service("router-twin"))).To(BeFalse())

		foreign := router("foreign")
		foreign.Spec.Domain = "apps.elsewhere.example"
		h.create(foreign)
		h.Expect(h.conditions("foreign")).To(And(HaveKeyWithValue("DNSManaged", "False"), HaveKeyWithValue("Available", "True")))
	})
}

func TestAChangedRecordIsNotCorrected(t *testing.T) {
	onAWS(t, recent, func(h harness) {
		h.Expect(h.Cloud.DeleteRecord(*h.Cloud.Installation().DNS.PublicZone, "*.apps."+h.domain())).To(Succeed())
		h.patch(router("default"), `{"spec":{"replicas":3}}`)
		time.Sleep(time.Hour)
		h.Expect(h.appsReach(stranger)).To(BeFalse())
		h.Expect(h.conditions("default")).To(HaveKeyWithValue("DNSReady", "True"))
	})
}

func TestPlatformNoneHasNoBalancers(t *testing.T) {
	on(t, func() sim.Cloud { return nil }, recent, func(h harness) {
		h.Expect(read(h, router("default")).Status.EndpointPublishingStrategy.Type).To(Equal(operatorv1.HostNetworkStrategyType))
		h.create(service("web"))
		h.Expect(read(h, service("web")).Status.LoadBalancer.Ingress).To(BeEmpty())
	})
}
