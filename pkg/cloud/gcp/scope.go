package gcp

import (
	"context"
	"path"
	"strings"

	"google.golang.org/api/compute/v1"
)

// scope is Compute Engine's calls for one region, or their global twins.
//
// It holds functions rather than the client, which lets the linker drop the
// client's many hundreds of other operations.
type scope struct {
	// path is how links to its resources begin.
	path string
	// These are how the permissions for each kind of resource begin.
	rules, addresses, operations, targets string

	getRule        func(ctx context.Context, name string) (*compute.ForwardingRule, error)
	insertRule     func(ctx context.Context, requestID string, rule *compute.ForwardingRule) (*compute.Operation, error)
	deleteRule     func(ctx context.Context, requestID, name string) (*compute.Operation, error)
	labelRule      func(ctx context.Context, rule *compute.ForwardingRule, labels map[string]string) (*compute.Operation, error)
	getAddress     func(ctx context.Context, name string) (*compute.Address, error)
	insertAddress  func(ctx context.Context, requestID string, address *compute.Address) (*compute.Operation, error)
	deleteAddress  func(ctx context.Context, requestID, name string) (*compute.Operation, error)
	getOperation   func(ctx context.Context, name string) (*compute.Operation, error)
	listUnfinished func(ctx context.Context, page string) (*compute.OperationList, error)
	getTarget      func(ctx context.Context, name string) (*target, error)
}

// target is a target pool, or a target TCP proxy.
type target struct {
	link string
	// members reads what is behind it. A pool has listed them already.
	members func(context.Context) (members, error)
}

const unfinished = "status != DONE"

func regionalScope(s *compute.Service, project, region string) scope {
	return scope{
		path:       "projects/" + project + "/regions/" + region,
		rules:      "compute.forwardingRules.",
		addresses:  "compute.addresses.",
		operations: "compute.regionOperations.",
		targets:    "compute.targetPools.",
		getRule: func(ctx context.Context, name string) (*compute.ForwardingRule, error) {
			return s.ForwardingRules.Get(project, region, name).Context(ctx).Do()
		},
		insertRule: func(ctx context.Context, id string, rule *compute.ForwardingRule) (*compute.Operation, error) {
			return s.ForwardingRules.Insert(project, region, rule).RequestId(id).Context(ctx).Do()
		},
		deleteRule: func(ctx context.Context, id, name string) (*compute.Operation, error) {
			return s.ForwardingRules.Delete(project, region, name).RequestId(id).Context(ctx).Do()
		},
		labelRule: func(ctx context.Context, rule *compute.ForwardingRule, labels map[string]string) (*compute.Operation, error) {
			request := &compute.RegionSetLabelsRequest{Labels: labels, LabelFingerprint: rule.LabelFingerprint}
			return s.ForwardingRules.SetLabels(project, region, rule.Name, request).Context(ctx).Do()
		},
		getAddress: func(ctx context.Context, name string) (*compute.Address, error) {
			return s.Addresses.Get(project, region, name).Context(ctx).Do()
		},
		insertAddress: func(ctx context.Context, id string, address *compute.Address) (*compute.Operation, error) {
			return s.Addresses.Insert(project, region, address).RequestId(id).Context(ctx).Do()
		},
		deleteAddress: func(ctx context.Context, id, name string) (*compute.Operation, error) {
			return s.Addresses.Delete(project, region, name).RequestId(id).Context(ctx).Do()
		},
		getOperation: func(ctx context.Context, name string) (*compute.Operation, error) {
			return s.RegionOperations.Get(project, region, name).Context(ctx).Do()
		},
		listUnfinished: func(ctx context.Context, page string) (*compute.OperationList, error) {
			return s.RegionOperations.List(project, region).Filter(unfinished).PageToken(page).Context(ctx).Do()
		},
		getTarget: func(ctx context.Context, name string) (*target, error) {
			pool, err := s.TargetPools.Get(project, region, name).Context(ctx).Do()
			if err != nil {
				return nil, err
			}
			health := poolHealth(s.TargetPools, project, region, name)
			listed := members{links: pool.Instances, checked: len(pool.HealthChecks) > 0, health: health}
			return &target{link: pool.SelfLink, members: func(context.Context) (members, error) { return listed, nil }}, nil
		},
	}
}

func globalScope(s *compute.Service, project string) scope {
	return scope{
		path:       "projects/" + project + "/global",
		rules:      "compute.globalForwardingRules.",
		addresses:  "compute.globalAddresses.",
		operations: "compute.globalOperations.",
		targets:    "compute.targetTcpProxies.",
		getRule: func(ctx context.Context, name string) (*compute.ForwardingRule, error) {
			return s.GlobalForwardingRules.Get(project, name).Context(ctx).Do()
		},
		insertRule: func(ctx context.Context, id string, rule *compute.ForwardingRule) (*compute.Operation, error) {
			return s.GlobalForwardingRules.Insert(project, rule).RequestId(id).Context(ctx).Do()
		},
		deleteRule: func(ctx context.Context, id, name string) (*compute.Operation, error) {
			return s.GlobalForwardingRules.Delete(project, name).RequestId(id).Context(ctx).Do()
		},
		labelRule: func(ctx context.Context, rule *compute.ForwardingRule, labels map[string]string) (*compute.Operation, error) {
			request := &compute.GlobalSetLabelsRequest{Labels: labels, LabelFingerprint: rule.LabelFingerprint}
			return s.GlobalForwardingRules.SetLabels(project, rule.Name, request).Context(ctx).Do()
		},
		getAddress: func(ctx context.Context, name string) (*compute.Address, error) {
			return s.GlobalAddresses.Get(project, name).Context(ctx).Do()
		},
		insertAddress: func(ctx context.Context, id string, address *compute.Address) (*compute.Operation, error) {
			return s.GlobalAddresses.Insert(project, address).RequestId(id).Context(ctx).Do()
		},
		deleteAddress: func(ctx context.Context, id, name string) (*compute.Operation, error) {
			return s.GlobalAddresses.Delete(project, name).RequestId(id).Context(ctx).Do()
		},
		getOperation: func(ctx context.Context, name string) (*compute.Operation, error) {
			return s.GlobalOperations.Get(project, name).Context(ctx).Do()
		},
		listUnfinished: func(ctx context.Context, page string) (*compute.OperationList, error) {
			return s.GlobalOperations.List(project).Filter(unfinished).PageToken(page).Context(ctx).Do()
		},
		getTarget: func(ctx context.Context, name string) (*target, error) {
			proxy, err := s.TargetTcpProxies.Get(project, name).Context(ctx).Do()
			if err != nil {
				return nil, err
			}
			behind := func(ctx context.Context) (members, error) {
				return backendMembers(ctx, s.BackendServices, project, path.Base(proxy.Service))
			}
			return &target{link: proxy.SelfLink, members: behind}, nil
		},
	}
}

func (s scope) findRule(ctx context.Context, name string) (*compute.ForwardingRule, error) {
	return find(ctx, s.rules+"get", s.getRule, name)
}

// getMembers reads a target, and what is behind it.
func (s scope) getMembers(ctx context.Context, name string) (members, error) {
	found, err := call(ctx, s.targets+"get", func(ctx context.Context) (*target, error) { return s.getTarget(ctx, name) })
	if err != nil {
		return members{}, err
	}
	return found.members(ctx)
}

// links reports whether a link, whatever its host and API version, leads to the named resource in this scope.
func (s scope) links(link, collection, name string) bool {
	return strings.HasSuffix("/"+link, "/"+s.path+"/"+collection+"/"+name)
}
