package cloud

import (
	"maps"
	"testing"

	. "github.com/onsi/gomega"
	configv1 "github.com/openshift/api/config/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
)

func TestAnnotate(t *testing.T) {
	type annotations = map[string]string
	const aws, gcp = configv1.AWSPlatformType, configv1.GCPPlatformType
	const internal, kind = awsBalancer + "internal", awsBalancer + "type"
	const gcpKey, gkeKey = "cloud.google.com/load-balancer-type", "networking.gke.io/load-balancer-type"
	for name, tc := range map[string]struct {
		platform   configv1.PlatformType
		scope      v1alpha1.Listening
		kind       v1alpha1.BalancerType
		live, want annotations
	}{
		"an internal NLB": {aws, v1alpha1.Internal, v1alpha1.NLB, nil, annotations{internal: "true", kind: "nlb"}},
		"an old spelling stays": {
			aws, v1alpha1.Internal, v1alpha1.Classic, annotations{internal: "0.0.0.0/0"}, annotations{internal: "0.0.0.0/0"},
		},
		"other annotations stay": {
			aws, v1alpha1.External, v1alpha1.Classic, annotations{internal: "true", kind: "nlb", "a": "b"}, annotations{"a": "b"},
		},
		"internal on GCP":     {gcp, v1alpha1.Internal, "", nil, annotations{gcpKey: "Internal"}},
		"every spelling goes": {gcp, v1alpha1.External, "", annotations{gcpKey: "internal", gkeKey: "Internal"}, annotations{}},
	} {
		t.Run(name, func(t *testing.T) {
			g, traits, before := NewWithT(t), TraitsOf(tc.platform), maps.Clone(tc.live)
			got := traits.Annotate(tc.live, tc.scope, tc.kind)
			g.Expect(got).To(Equal(tc.want))
			g.Expect(traits.Scope(got)).To(Equal(tc.scope))
			g.Expect(traits.Type(got)).To(Equal(tc.kind))
			g.Expect(tc.live).To(Equal(before))
		})
	}
}

func TestTakesIPv6(t *testing.T) {
	onAWS := func(family configv1.IPFamilyType) cluster.Facts {
		status := configv1.PlatformStatus{AWS: &configv1.AWSPlatformStatus{IPFamily: family}}
		return cluster.Facts{Platform: configv1.AWSPlatformType, PlatformStatus: status}
	}
	for name, tc := range map[string]struct {
		facts cluster.Facts
		kind  v1alpha1.BalancerType
		want  bool
	}{
		"dual-stack NLB":     {onAWS(configv1.DualStackIPv6Primary), v1alpha1.NLB, true},
		"dual-stack Classic": {onAWS(configv1.DualStackIPv4Primary), v1alpha1.Classic, false},
		"IPv4 NLB":           {onAWS(""), v1alpha1.NLB, false},
		"GCP":                {cluster.Facts{Platform: configv1.GCPPlatformType}, "", false},
		"no known cloud":     {cluster.Facts{Platform: configv1.NonePlatformType}, "", true},
	} {
		NewWithT(t).Expect(TakesIPv6(tc.facts, tc.kind)).To(Equal(tc.want), name)
	}
}

func TestZonesOf(t *testing.T) {
	zone := &configv1.DNSZone{ID: "Z1"}
	both := configv1.DNSSpec{PublicZone: zone, PrivateZone: zone}
	for name, tc := range map[string]struct {
		facts cluster.Facts
		want  []Zone
	}{
		"the private zone is first": {cluster.Facts{DNS: both}, []Zone{PrivateZone, PublicZone}},
		"a private cluster":         {cluster.Facts{DNS: configv1.DNSSpec{PrivateZone: zone}}, []Zone{PrivateZone}},
		"self-hosted DNS":           {cluster.Facts{DNS: both, SelfHostedDNS: true}, nil},
	} {
		NewWithT(t).Expect(ZonesOf(tc.facts)).To(Equal(tc.want), name)
	}
}

func TestScopeOfAddress(t *testing.T) {
	for address, want := range map[string]v1alpha1.Listening{
		"10.0.0.1": v1alpha1.Internal, "100.64.0.1": v1alpha1.Internal, "::ffff:10.0.0.1": v1alpha1.Internal,
		"203.0.113.1": v1alpha1.External, "2001:db8::1": v1alpha1.External,
		"internal-a-1.us-east-1.elb.amazonaws.com": v1alpha1.Internal,
		"a-1.us-east-1.elb.amazonaws.com":          v1alpha1.External,
		"internal-a-1.elb.us-east-1.amazonaws.com": "",
		"internal-a.example.com":                   "",
		"":                                         "",
	} {
		NewWithT(t).Expect(ScopeOfAddress(address)).To(Equal(want), address)
	}
}
