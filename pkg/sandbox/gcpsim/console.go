package gcpsim

import (
	"errors"
	"fmt"
	"slices"
)

// Console changes the cloud behind the server's back, as a person would. Nothing here counts as an API call, or takes any time.
type Console struct{ cluster *Cluster }

// Console opens the console on the cluster's project and zones.
func (c *Cluster) Console() Console { return Console{c} }

// ExternalName is the name of the public API's forwarding rule in the cluster's layout.
func (c *Cluster) ExternalName() string { return c.externalRule().name }

// InternalName is the name of the internal API's forwarding rule.
func (c *Cluster) InternalName() string { return c.internalService().name }

func (c *Cluster) ruleNamed(name string) *forwardingRule {
	for _, rule := range inOrder(c.rules) {
		if t := c.targets[rule.leadsTo]; rule.Name == name || t.isService() && t.backend == name {
			return rule
		}
	}
	return nil
}

// BalancerIP is the address of a forwarding rule, given its name or its Service's "<namespace>/<name>".
func (con Console) BalancerIP(name string) (ip string, exists bool) {
	defer con.cluster.lock()()
	if rule := con.cluster.ruleNamed(name); rule != nil {
		return rule.IPAddress, true
	}
	return "", false
}

// DeleteBalancer deletes a forwarding rule, given its name or its Service's "<namespace>/<name>". A reserved address stays.
func (con Console) DeleteBalancer(name string) error {
	defer con.cluster.lock()()
	rule := con.cluster.ruleNamed(name)
	if rule == nil {
		return fmt.Errorf("no forwarding rule is named %q or serves a Service of that name", name)
	}
	delete(con.cluster.rules, rule.at)
	return nil
}

// RecreateExternal builds the public API's forwarding rule anew, without labels, and
// reserves a new address for it if the old one was released. No record changes.
func (con Console) RecreateExternal() error {
	c := con.cluster
	defer c.lock()()
	addressRef, targetRef := c.externalChain()
	if c.targets[targetRef] == nil {
		return fmt.Errorf("cannot build the rule: %s does not exist", targetRef)
	}
	a := c.addresses[addressRef]
	if a == nil || a.Address == "" {
		a = c.addAddress(addressRef, external, nil)
	}
	c.addRule(c.targets[targetRef], a.Address, nil, apiPort)
	return nil
}

// CloseAsOldOperator deletes the public API's rule, releases its address, and points the
// public record at the internal address. The Machines are not the cloud's to edit.
func (con Console) CloseAsOldOperator() error {
	c := con.cluster
	defer c.lock()()
	if c.options.InstalledPrivate {
		return errors.New("the cluster was installed private: it has no public balancer")
	}
	addressRef, _ := c.externalChain()
	delete(c.rules, c.externalRule())
	delete(c.addresses, addressRef)
	c.publicZone.point("api."+c.domain, c.addresses[c.internalAddress()].Address)
	return nil
}

// DeleteExternalTarget deletes the public API's target pool or TCP proxy. Its rule must be gone.
func (con Console) DeleteExternalTarget() error {
	c := con.cluster
	defer c.lock()()
	_, targetRef := c.externalChain()
	for _, rule := range c.rules {
		if rule.leadsTo == targetRef {
			return fmt.Errorf("%s is in use: delete the forwarding rule %s first", targetRef, rule.Name)
		}
	}
	delete(c.targets, targetRef)
	return nil
}

func (con Console) withZone(which Zone, act func(*zone) error) error {
	defer con.cluster.lock()()
	for _, z := range con.cluster.zones() {
		if z.Visibility == which {
			return act(z)
		}
	}
	return fmt.Errorf("the cluster has no %s zone", which)
}

// Record reads a record set.
func (con Console) Record(which Zone, name, recordType string) (record Record, exists bool) {
	err := con.withZone(which, func(z *zone) error {
		record, exists = z.records[recordKey{canonicalName(name), recordType}]
		record.Values = slices.Clone(record.Values)
		return nil
	})
	return record, exists && err == nil
}

// SetRecord creates or overwrites a record set. Its name needs no final dot.
func (con Console) SetRecord(which Zone, record Record) error {
	return con.withZone(which, func(z *zone) error { return z.upsert(record) })
}

// PointRecord makes a name lead to a forwarding rule, given its name or its Service's.
func (con Console) PointRecord(which Zone, name, balancerName string) error {
	ip, exists := con.BalancerIP(balancerName)
	if !exists {
		return fmt.Errorf("no forwarding rule is named %q or serves a Service of that name", balancerName)
	}
	return con.SetRecord(which, Record{Name: name, Type: "A", TTL: installerTTL, Values: []string{ip}})
}

// DeleteRecord removes a name's A, AAAA and CNAME records.
func (con Console) DeleteRecord(which Zone, name string) error {
	return con.withZone(which, func(z *zone) error {
		z.removeAddresses(name)
		return nil
	})
}
