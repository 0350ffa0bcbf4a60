package awssim

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Console changes the cloud behind the server's back, as a person would. Nothing here counts as an API call.
type Console struct{ cluster *Cluster }

// Console opens the console on the cluster's region and zones.
func (c *Cluster) Console() Console { return Console{c} }

// Zone picks one of the cluster's hosted zones.
type Zone string

// The cluster's zones.
const (
	PublicZone  Zone = "public"
	PrivateZone Zone = "private"
)

// withBalancer finds a balancer by its name, or by its Service's "<namespace>/<name>".
func (con Console) withBalancer(name string, act func(*balancer) error) error {
	c := con.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	b := find(slices.Concat(c.home.elb.balancers, c.home.classic), func(b *balancer) bool {
		return b.name == name || name != "" && b.service == name && b.vpc() == c.vpc
	})
	if b == nil {
		return fmt.Errorf("no balancer is named %q or serves a Service of that name", name)
	}
	return act(b)
}

// BalancerHost is the host name of a balancer, given its name or its Service's "<namespace>/<name>".
func (con Console) BalancerHost(name string) (host string, exists bool) {
	err := con.withBalancer(name, func(b *balancer) error {
		host = b.host
		return nil
	})
	return host, err == nil
}

// DeleteBalancer deletes a balancer, given its name or its Service's "<namespace>/<name>".
func (con Console) DeleteBalancer(name string) error {
	return con.withBalancer(name, func(b *balancer) error {
		if b.attributes[deletionProtection] == "true" {
			return fmt.Errorf("balancer %s has deletion protection: turn that off first", name)
		}
		con.cluster.removeBalancer(con.cluster.home, b, time.Now())
		return nil
	})
}

// SetDeletionProtection turns a balancer's protection on or off.
func (con Console) SetDeletionProtection(name string, on bool) error {
	return con.withBalancer(name, func(b *balancer) error {
		delete(b.attributes, deletionProtection)
		if on {
			b.attributes[deletionProtection] = "true"
		}
		return nil
	})
}

// SetTags replaces a balancer's tags, which can make it look like somebody else's.
func (con Console) SetTags(name string, tags map[string]string) error {
	return con.withBalancer(name, func(b *balancer) error {
		b.tags = merged(tags)
		return nil
	})
}

// RecreateExternal replaces "<infra>-ext", if there is one, with what the old operator builds: one zone, no
// security group and no cross-zone balancing. It serves at once. A listener forwards to the installer's
// target group, which the old operator finds only in the Terraform layout. No record changes.
func (con Console) RecreateExternal(withListener bool) error {
	c := con.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	name, group := c.infra+"-ext", c.home.elb.group(c.externalGroupARN)
	if len(c.publicSubnets) == 0 {
		return fmt.Errorf("cannot build %s: the VPC has no public subnet", name)
	}
	if withListener && group == nil {
		return fmt.Errorf("cannot give %s a listener: the installer's target group does not exist", name)
	}
	if old := c.home.elb.balancerNamed(name); old != nil {
		c.removeBalancer(c.home, old, longAgo)
	}
	b := c.addBalancer(c.home, &balancer{
		name: name, kind: network, scheme: internetFacing, subnets: c.publicSubnets[:1], created: time.Now(),
		tags: map[string]string{"Name": name, c.clusterTag(): "owned", "red-hat-managed": "true"},
	})
	if withListener {
		c.addListener(b, listener{protocol: "TCP", port: apiPort, groupARN: group.arn})
	}
	return nil
}

func (con Console) withZone(which Zone, act func(*zone) error) error {
	c := con.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	z := map[Zone]*zone{PublicZone: c.publicZone, PrivateZone: c.privateZone}[which]
	if z == nil {
		return fmt.Errorf("the cluster has no %s zone", which)
	}
	return act(z)
}

// Record reads a record set.
func (con Console) Record(which Zone, name, recordType string) (record Record, exists bool) {
	err := con.withZone(which, func(z *zone) error {
		var i int
		if i, exists = z.records.search(Record{Name: canonicalName(name), Type: recordType}); exists {
			record = z.records[i]
			record.Values = slices.Clone(record.Values)
		}
		return nil
	})
	return record, exists && err == nil
}

// SetRecord creates or overwrites a record set. An alias to a balancer needs no HostedZoneID.
func (con Console) SetRecord(which Zone, record Record) error {
	record.Values = slices.Clone(record.Values)
	if record.isAlias() {
		record.Alias.HostedZoneID = cmp.Or(record.Alias.HostedZoneID, zoneOfBalancerHost(record.Target()))
	}
	return con.withZone(which, func(z *zone) error {
		if problem := z.apply("UPSERT", record.normalized()); problem != "" {
			return fmt.Errorf("setting %s: %s", record.Name, problem)
		}
		return nil
	})
}

// PointRecord makes a name lead to a balancer, given its name or its Service's, in the form that the installer uses.
func (con Console) PointRecord(which Zone, name, balancerName string) error {
	host, exists := con.BalancerHost(balancerName)
	if !exists {
		return fmt.Errorf("no balancer is named %q or serves a Service of that name", balancerName)
	}
	return con.withZone(which, func(z *zone) error {
		con.cluster.point(z, name, host, 10)
		return nil
	})
}

// DeleteRecord removes a name's A, AAAA and CNAME records.
func (con Console) DeleteRecord(which Zone, name string) error {
	return con.withZone(which, func(z *zone) error {
		z.records.remove(name, addressTypes...)
		return nil
	})
}
