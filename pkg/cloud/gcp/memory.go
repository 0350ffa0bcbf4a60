package gcp

import (
	"google.golang.org/api/compute/v1"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
)

// memory is the provider's part of the ledger. It has room for each layout, so that the two can be read at once.
type memory struct {
	Regional frontendMemory `json:"regional,omitzero"`
	Global   frontendMemory `json:"global,omitzero"`
	// Unconfirmed is why the public rule was taken to serve with no healthy master seen.
	Unconfirmed string `json:"unconfirmed,omitempty"`
	// Restriction is nil unless something that we made for the allow-list may exist.
	Restriction *restrictionMemory `json:"restriction,omitempty"`
}

type frontendMemory struct {
	Blueprint *blueprint `json:"blueprint,omitempty"`
	// Exists is true if the rule was there when last read, and led to the cluster's target.
	Exists bool `json:"exists,omitempty"`
	// Running is the operation whose end we have not yet seen.
	Running *operation `json:"running,omitempty"`
	// Failed is the last operation to end, if it failed.
	Failed *failedOperation `json:"failed,omitempty"`
	// SpareAddress is true from just before we reserve an address until it has served. An undo releases it.
	SpareAddress bool `json:"spareAddress,omitempty"`
	// Unlabelled is true from just before we make the rule until it has its labels.
	Unlabelled bool `json:"unlabelled,omitempty"`
}

type failedOperation struct {
	Task  task         `json:"task"`
	Cause *cloud.Error `json:"cause"`
}

// blueprint is what it takes to rebuild the public forwarding rule as it was.
type blueprint struct {
	IP          string            `json:"ip,omitempty"`
	Description string            `json:"description,omitempty"`
	Protocol    string            `json:"protocol"`
	PortRange   string            `json:"portRange"`
	Scheme      string            `json:"scheme"`
	Tier        string            `json:"tier,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
}

func blueprintOf(rule *compute.ForwardingRule) *blueprint {
	return &blueprint{
		IP: rule.IPAddress, Description: rule.Description, Protocol: rule.IPProtocol, PortRange: rule.PortRange,
		Scheme: rule.LoadBalancingScheme, Tier: rule.NetworkTier, Labels: rule.Labels,
	}
}
