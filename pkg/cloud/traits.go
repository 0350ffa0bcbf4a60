package cloud

import (
	"maps"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	netutils "k8s.io/utils/net"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
)

// ServiceTraits is how a cloud's controller treats a Service of type LoadBalancer.
// The zero value is a platform on which a balancer cannot be made internal.
type ServiceTraits struct {
	// Internal makes a balancer internal. We write the first, and recognise all.
	Internal []Annotation
	// ScopeInPlace is true if a live Service follows a change of Internal. If not, it must be made anew.
	ScopeInPlace bool
	// NLB asks for a Network Load Balancer instead of a Classic one. Its key is empty if there is no such choice.
	NLB Annotation
	// IdleTimeoutKey is the annotation for a Classic balancer's idle timeout in seconds, if there is one.
	IdleTimeoutKey string
	// RulesPerBalancer is the default quota of firewall rules, or 0 if there is none.
	// A range takes one for each port and one for ICMP.
	RulesPerBalancer int
	// SchemeKey is the annotation in which an optional second controller reads the scope, if the cloud has one.
	SchemeKey string
	// AdminAnnotations go on an admin endpoint's Service.
	AdminAnnotations []Annotation
}

// Annotation is one annotation on a Service.
type Annotation struct{ Key, Value string }

const awsBalancer = "service.beta.kubernetes.io/aws-load-balancer-"

var serviceTraits = map[configv1.PlatformType]ServiceTraits{
	configv1.AWSPlatformType: {
		// OpenShift wrote the second form until 4.7.
		Internal:         []Annotation{{awsBalancer + "internal", "true"}, {awsBalancer + "internal", "0.0.0.0/0"}},
		NLB:              Annotation{awsBalancer + "type", "nlb"},
		IdleTimeoutKey:   awsBalancer + "connection-idle-timeout",
		RulesPerBalancer: 60,
		SchemeKey:        awsBalancer + "scheme",
		AdminAnnotations: []Annotation{
			{awsBalancer + "connection-idle-timeout", "1800"},
			{awsBalancer + "additional-resource-tags", "red-hat-managed=true"},
		},
	},
	configv1.GCPPlatformType: {
		Internal: []Annotation{
			{"cloud.google.com/load-balancer-type", "Internal"}, {"cloud.google.com/load-balancer-type", "internal"},
			{"networking.gke.io/load-balancer-type", "Internal"}, {"networking.gke.io/load-balancer-type", "internal"},
		},
		ScopeInPlace: true,
	},
}

// TraitsOf returns a platform's traits.
func TraitsOf(platform configv1.PlatformType) ServiceTraits { return serviceTraits[platform] }

// Scope is the exposure that a Service's annotations ask for.
func (t ServiceTraits) Scope(annotations map[string]string) v1alpha1.Listening {
	for _, internal := range t.Internal {
		if annotations[internal.Key] == internal.Value {
			return v1alpha1.Internal
		}
	}
	return v1alpha1.External
}

// HasScopes reports whether we know how to make a balancer internal, and how to tell that one is.
func (t ServiceTraits) HasScopes() bool { return len(t.Internal) > 0 }

// HasTypes reports whether there is a choice between Classic and NLB.
func (t ServiceTraits) HasTypes() bool { return t.NLB.Key != "" }

// Type is the kind of balancer that a Service's annotations ask for, or "" if there is no choice.
func (t ServiceTraits) Type(annotations map[string]string) v1alpha1.BalancerType {
	switch {
	case !t.HasTypes():
		return ""
	case annotations[t.NLB.Key] == t.NLB.Value:
		return v1alpha1.NLB
	}
	return v1alpha1.Classic
}

// Annotate returns a copy of annotations that asks for the scope and type.
func (t ServiceTraits) Annotate(annotations map[string]string, scope v1alpha1.Listening, kind v1alpha1.BalancerType) map[string]string {
	result := map[string]string{}
	maps.Copy(result, annotations)
	if t.Scope(result) != scope {
		for _, internal := range t.Internal {
			delete(result, internal.Key)
		}
		if scope == v1alpha1.Internal && t.HasScopes() {
			result[t.Internal[0].Key] = t.Internal[0].Value
		}
	}
	delete(result, t.NLB.Key)
	if kind == v1alpha1.NLB && t.HasTypes() {
		result[t.NLB.Key] = t.NLB.Value
	}
	return result
}

// TakesIPv6 reports whether a balancer of that type can have IPv6 source ranges. Where it cannot,
// one such range fails the whole list: AWS's controller sends it as IPv4, and GCP's mixes both in one rule.
func TakesIPv6(facts cluster.Facts, kind v1alpha1.BalancerType) bool {
	if aws := facts.PlatformStatus.AWS; aws != nil {
		dualStack := aws.IPFamily == configv1.DualStackIPv4Primary || aws.IPFamily == configv1.DualStackIPv6Primary
		return dualStack && kind != v1alpha1.Classic
	}
	_, known := serviceTraits[facts.Platform]
	return !known
}

// MaxRanges is how many source ranges fit the default quota of a balancer with that many ports,
// or 0 if any number does.
func (t ServiceTraits) MaxRanges(ports int) int { return t.RulesPerBalancer / (ports + 1) }

// MaxRangesInTransit is how many the old and the new allow-list may have together, or 0 for any number.
// Only a Classic balancer gets its new rules before its old ones go.
func (t ServiceTraits) MaxRangesInTransit(annotations map[string]string, ports int) int {
	if t.Type(annotations) != v1alpha1.Classic {
		return 0
	}
	return t.MaxRanges(ports)
}

// FitsAPI reports whether the API's allow-list fits the default quota, which AWS counts for each address family.
func (t ServiceTraits) FitsAPI(ranges []string) bool {
	ipv4 := len(slices.DeleteFunc(slices.Clone(ranges), netutils.IsIPv6CIDRString))
	return t.RulesPerBalancer == 0 || max(ipv4, len(ranges)-ipv4) <= t.RulesPerBalancer
}
