package gcp

import (
	"context"
	"maps"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/compute/v1"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// ourDescription marks what we made from nothing. An address without it is never released.
const ourDescription = "Created by cloud-ingress-apiserver"

func (a *apiBalancers) PlanOpen(plan *publish.Plan) error {
	defer plan.Remember(a.save)
	for _, f := range a.frontends() {
		f.planWait(plan)
		plan.Warnings = append(plan.Warnings, f.warnings...)
	}
	if len(plan.Steps) > 0 {
		return nil
	}
	f := a.installed()
	switch {
	case f != nil && f.rule != nil:
		f.planLabels(plan, a.design(f).Labels)
		a.forgetFailures(plan)
		cloud.PlanUnconfirmed(plan, a.memory.Unconfirmed, a.healthTried.Load(), "masters", a.readHealth)
	case !a.targetsRead || f != nil && !f.addressRead:
		plan.Add(publish.Read("work out how to build the public forwarding rule", a.readParts).WithID("read-design"))
	case f == nil:
		return publish.Refusef("the cluster has neither the target pool %s nor the target TCP proxy %s, "+
			"as when it was installed private; create one of them in front of the masters, "+
			"and let port 6443 through the firewall, first", a.pool.name, a.proxy.name)
	default:
		return f.planRule(plan, a.design(f))
	}
	return nil
}

// readParts finds out which layout's target there is, and whether its address is still reserved.
func (a *apiBalancers) readParts(ctx context.Context) error {
	var reads errgroup.Group
	for _, f := range a.frontends() {
		reads.Go(func() error { return f.readParts(ctx) })
	}
	err := reads.Wait()
	a.targetsRead = err == nil
	return err
}

// design is the blueprint, or else what the installer would have built.
func (a *apiBalancers) design(f *frontend) blueprint {
	if f.Blueprint != nil {
		return *f.Blueprint
	}
	return blueprint{Description: ourDescription, Protocol: "TCP", PortRange: "6443-6443", Scheme: "EXTERNAL", Labels: a.clusterLabels()}
}

func (a *apiBalancers) clusterLabels() map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, a.internal.Labels)
	for _, label := range a.status.ResourceLabels {
		labels[label.Key] = label.Value
	}
	return labels
}

func (f *frontend) planRule(plan *publish.Plan, design blueprint) error {
	if f.address == nil {
		plan.Remember(func() { f.SpareAddress = true })
		plan.Warnf("the address %s is not reserved, so the API gets a new public IP address", f.addressName)
		plan.Add(f.step(reserveAddress, func(ctx context.Context, id string) (*compute.Operation, error) {
			return f.insertAddress(ctx, id, &compute.Address{
				Name:        f.addressName,
				Description: ourDescription,
				AddressType: "EXTERNAL",
				NetworkTier: design.Tier,
			})
		}))
	} else if i := slices.IndexFunc(f.address.Users, func(user string) bool {
		return !f.links(user, "forwardingRules", f.name)
	}); i >= 0 {
		return publish.Refusef("the address %s is in use by %s, so the API cannot have it; free it first",
			f.addressName, path.Base(f.address.Users[i]))
	} else if design.IP != "" && design.IP != f.address.Address {
		plan.Warnf("the API's public IP address was %s, and will be %s, which is reserved as %s", design.IP, f.address.Address, f.addressName)
	}
	plan.Remember(func() { f.Unlabelled = true })
	plan.Add(f.step(createRule, func(ctx context.Context, id string) (*compute.Operation, error) {
		return f.insertRule(ctx, id, &compute.ForwardingRule{
			Name:                f.name,
			Target:              f.targetLink,
			IPAddress:           f.address.Address,
			NetworkTier:         f.address.NetworkTier,
			Description:         design.Description,
			IPProtocol:          design.Protocol,
			PortRange:           design.PortRange,
			LoadBalancingScheme: design.Scheme,
			Labels:              design.Labels,
		})
	}))
	return nil
}

// planLabels completes a rule that we made. GCP does not promise to take labels with an insert.
func (f *frontend) planLabels(plan *publish.Plan, labels map[string]string) {
	unlabelled := f.Unlabelled && len(f.rule.Labels) == 0 && len(labels) > 0
	plan.Remember(func() { f.Unlabelled = unlabelled })
	if unlabelled {
		plan.Add(f.step(labelRule, func(ctx context.Context, _ string) (*compute.Operation, error) {
			return f.labelRule(ctx, f.rule, labels)
		}).AfterCommit())
	}
}
