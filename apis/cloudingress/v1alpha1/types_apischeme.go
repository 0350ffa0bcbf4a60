package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +genclient
// +genclient:method=GetHistory,verb=get,subresource=history,result=History
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// APIScheme keeps an admin endpoint open to listed addresses, whether the cluster's API is public or private.
// The change is made during the write. Deleting the object removes the endpoint.
type APIScheme struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the wanted admin endpoint. It is stored as typed.
	// +optional
	Spec APISchemeSpec `json:"spec"`
	// status is what the server last observed.
	// +optional
	Status APISchemeStatus `json:"status"`
}

// APISchemeSpec describes an admin endpoint.
type APISchemeSpec struct {
	// managementAPIServerIngress is the admin endpoint and who may reach it.
	// +optional
	ManagementAPIServerIngress ManagementAPIServerIngress `json:"managementAPIServerIngress"`
	// temporaryAccess adds ranges to the allow-list until they expire, at most 32.
	// An apply that does not mention this field leaves it alone.
	// +optional
	// +listType=atomic
	TemporaryAccess []TemporaryAccess `json:"temporaryAccess,omitzero"`
}

// ManagementAPIServerIngress is a public way to the cluster's API for a list of addresses.
type ManagementAPIServerIngress struct {
	// enabled turns the endpoint on. Turning it off removes its records and its load balancer.
	// +optional
	Enabled bool `json:"enabled"`
	// dnsName is the endpoint's name under the cluster's domain, usually "rh-api".
	// +optional
	DNSName string `json:"dnsName,omitempty"`
	// allowedCIDRBlocks are the address ranges that may reach the endpoint, at most 500.
	// An enabled endpoint needs at least one.
	// +optional
	// +listType=atomic
	AllowedCIDRBlocks []string `json:"allowedCIDRBlocks,omitzero"`
}

// TemporaryAccess lets one range reach the admin endpoint for a while.
type TemporaryAccess struct {
	// cidr is the address range, or a single address.
	CIDR string `json:"cidr"`
	// expires is when the range leaves the allow-list. An expired entry has no effect.
	Expires metav1.Time `json:"expires"`
	// reason says who needs the access and why.
	Reason string `json:"reason"`
}

// APISchemeState sums up an APIScheme for readers of cloud-ingress-operator's status.
type APISchemeState string

const (
	// StateReady means that the spec is live.
	StateReady APISchemeState = "Ready"
	// StateError means that it is not, or not yet.
	StateError APISchemeState = "Error"
)

// APISchemeStatus is the observed state of an APIScheme.
type APISchemeStatus struct {
	Observation `json:",inline"`

	// state is "Ready" when the Ready condition is true, and "Error" otherwise.
	// +optional
	State APISchemeState `json:"state,omitempty"`
	// cloudLoadBalancerDNSName is the address of the endpoint's load balancer.
	// +optional
	CloudLoadBalancerDNSName string `json:"cloudLoadBalancerDNSName,omitempty"`
	// conditions are Ready, Progressing and Degraded. The list has no key, because
	// objects exported from cloud-ingress-operator repeat a type.
	// +optional
	// +listType=atomic
	Conditions []APISchemeCondition `json:"conditions,omitempty"`
}

// APISchemeCondition is a standard condition that also accepts cloud-ingress-operator's fields.
type APISchemeCondition struct {
	metav1.Condition `json:",inline"`

	// lastProbeTime is accepted for compatibility. The server does not set it.
	// +optional
	LastProbeTime *metav1.Time `json:"lastProbeTime,omitempty"`
	// allowedCIDRBlocks is accepted for compatibility. The server reports the allow-list under endpoints.
	// +optional
	// +listType=atomic
	AllowedCIDRBlocks []string `json:"allowedCIDRBlocks,omitempty"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// APISchemeList is a list of APIScheme objects.
type APISchemeList struct {
	metav1.TypeMeta `json:",inline"`
	// metadata is the standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`

	// items are the objects in the list.
	Items []APIScheme `json:"items"`
}
