package nginx

import "github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"

// Memory says which DNS records are ours, since a record carries no mark.
type Memory struct {
	// Type is that of a balancer being replaced, which nothing else shows once its Service is gone.
	Type v1alpha1.BalancerType `json:"type,omitempty"`
	// OthersRanges is the allow-list that someone had put in an annotation of that balancer.
	OthersRanges string `json:"othersRanges,omitempty"`
	// Domains are those whose wildcard we have written, or were about to.
	Domains []string `json:"domains,omitempty"`
	// Addresses are where those records may lead.
	Addresses []string `json:"addresses,omitempty"`
	// Closed is set while a Rescoped goal keeps the router private.
	Closed *Closed `json:"closed,omitempty"`
}

// ForgetClosed implements router.Memory.
func (m *Memory) ForgetClosed() { m.Closed = nil }
