package gateway

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// memory is what the ledger keeps for one Gateway.
type memory struct {
	// Made is true from before the Gateway is created until its Service and records have gone.
	Made bool `json:"made,omitempty"`
	// Blueprint is the Gateway that is being replaced, with all that other people have set on it.
	Blueprint *blueprint `json:"blueprint,omitempty"`
	// Passes and Drops name the class that was last seen to make a Service with our settings, or
	// a balancer without them.
	Passes string `json:"passes,omitempty"`
	Drops  string `json:"drops,omitempty"`

	// Domains and Addresses are router.Wildcard's.
	Domains   []string `json:"domains,omitempty"`
	Addresses []string `json:"addresses,omitempty"`
	// Closed is set while a Rescoped goal keeps the Gateway private.
	Closed *closure `json:"closed,omitempty"`
}

// ForgetClosed implements router.Memory.
func (m *memory) ForgetClosed() { m.Closed = nil }

// blueprint is the part of a Gateway that its successor inherits.
type blueprint struct {
	Labels      map[string]string     `json:"labels,omitempty"`
	Annotations map[string]string     `json:"annotations,omitempty"`
	Spec        gatewayv1.GatewaySpec `json:"spec"`
}

func blueprintOf(g *gatewayv1.Gateway) *blueprint {
	g = g.DeepCopy()
	return &blueprint{Labels: g.Labels, Annotations: g.Annotations, Spec: g.Spec}
}

// gateway returns a copy, or nil of a nil blueprint.
func (b *blueprint) gateway() *gatewayv1.Gateway {
	if b == nil {
		return nil
	}
	g := gatewayv1.Gateway{ObjectMeta: metav1.ObjectMeta{Labels: b.Labels, Annotations: b.Annotations}, Spec: b.Spec}
	return g.DeepCopy()
}
