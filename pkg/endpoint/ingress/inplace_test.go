package ingress_test

import (
	"testing"

	. "github.com/onsi/gomega"
	configv1 "github.com/openshift/api/config/v1"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/awssim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	"github.com/cloud-ingress/apiserver/test/inprocess"
)

// asGCP has the stand-ins and the planners treat Services as GCP does. It has no cloud API to call.
type asGCP struct{ *awssim.Cluster }

func (c asGCP) Installation() sim.Installation {
	installed := c.Cluster.Installation()
	installed.Infrastructure.PlatformStatus = &configv1.PlatformStatus{Type: configv1.GCPPlatformType, GCP: &configv1.GCPPlatformStatus{}}
	return installed
}

func (c asGCP) EnsureBalancer(balancer sim.ServiceBalancer) (sim.Address, error) {
	_, err := c.Cluster.EnsureBalancer(balancer)
	return sim.Address{IP: map[bool]string{true: "10.0.0.7", false: "203.0.113.7"}[balancer.Internal]}, err
}

func TestWhereScopeChangesInPlaceTheServiceStays(t *testing.T) {
	for _, tc := range []struct{ operator, controller, service string }{
		{"", "OpenShift", "router-tools"},
		{operators.NGINXHelm, "NGINX", "tools-nginx-ingress-controller"},
		{operators.NGINXLegacy, "NGINX", "tools-balancer"},
	} {
		options := inprocess.Options{Operators: operators.Options{NGINX: tc.operator}}
		runOn(t, tc.service, options, func(cloud *awssim.Cluster) sim.Cloud { return asGCP{cloud} }, func(r *rig) {
			entry := "[{dnsName: tools.example.net, controller: " + tc.controller
			const guarded, private = ", allowedCIDRBlocks: [192.0.2.0/24]}]", ", listening: internal}]"
			r.publish(entry + guarded)
			uid := r.service(tc.service).UID
			r.never(func() bool {
				return r.public(tc.service) && len(r.service(tc.service).Spec.LoadBalancerSourceRanges) == 0
			}, "everyone was let in")
			r.publish(entry + private)
			r.Expect(r.endpoint("tools")).To(And(HaveField("Address", "10.0.0.7"), HaveField("AllowedCIDRBlocks", BeEmpty())))
			r.publish(entry + guarded)
			r.Expect(r.public(tc.service)).To(BeTrue())
			r.Expect(r.service(tc.service).UID).To(Equal(uid))
		})
	}
}
