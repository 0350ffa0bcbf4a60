package awssim

import (
	"fmt"
	"hash/crc32"
	"net/netip"
	"slices"
	"time"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

// BystanderPrefix begins the Backend of every balancer that is only there to be left alone.
const BystanderPrefix = "bystander/"

// installBystanders adds the balancers that a careless search would take for the API's. They are listed first.
func (c *Cluster) installBystanders() {
	before := len(c.home.elb.balancers)
	c.addBystanderService("database", internal, c.privateSubnets)
	if c.vpc.hasGateway {
		c.addBystanderService("shop", internetFacing, c.publicSubnets)
		b := c.addBalancer(c.home, &balancer{
			name: c.options.Name + "-customer-ext", kind: network, scheme: internetFacing, subnets: c.publicSubnets, tags: map[string]string{}, created: longAgo,
		})
		c.listenForWorkers(b, 443, time.Time{})
	}
	all := c.home.elb.balancers
	c.home.elb.balancers = slices.Concat(all[before:], all[:before])
}

func (c *Cluster) addBystanderService(name, scheme string, subnets []*subnet) {
	service := sim.ServiceBalancer{Name: fmt.Sprintf("a%031x", crc32.ChecksumIEEE([]byte(c.infra+name))), Service: BystanderPrefix + name, NLB: true}
	b := c.addServiceBalancer(service, scheme, subnets)
	b.created, b.ranges = longAgo, c.everyone()
	c.listenForWorkers(b, 443, time.Time{})
}

// AddClutter fills the account with strangers' resources, listed before the cluster's: network
// balancers in another VPC, and records in each of the cluster's zones.
func (c *Cluster) AddClutter(balancers, records int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := len(c.home.elb.balancers)
	elsewhere := []*subnet{{id: "subnet-0" + c.newID(), name: "clutter", zone: c.home.availabilityZones()[0], vpc: c.newVPC(c.home, "clutter-vpc"), cidr: netip.PrefixFrom(vpcRange.Addr(), 20)}}
	for range balancers {
		c.addBalancer(c.home, &balancer{name: "clutter-" + c.newID(), kind: network, scheme: internetFacing, subnets: elsewhere, tags: map[string]string{}, created: longAgo})
	}
	all := c.home.elb.balancers
	c.home.elb.balancers = slices.Concat(all[before:], all[:before])

	for _, z := range without([]*zone{c.publicZone, c.privateZone}, nil) {
		for range records {
			z.records = append(z.records, Record{Name: "a" + c.newID() + "." + z.name, Type: "A", TTL: 300, Values: []string{"192.0.2.1"}})
		}
		slices.SortFunc(z.records, compareRecords)
	}
}
