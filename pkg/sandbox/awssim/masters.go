package awssim

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

const providerSpecFormat = `{"ami":{"id":"ami-0a1b2c3d4e5f60718"},"apiVersion":"machine.openshift.io/v1beta1",` +
	`"blockDevices":[{"ebs":{"encrypted":true,"iops":0,"kmsKey":{"arn":""},"volumeSize":120,"volumeType":"gp3"}}],` +
	`"credentialsSecret":{"name":"aws-cloud-credentials"},"deviceIndex":0,"iamInstanceProfile":{"id":"%[1]s-master-profile"},` +
	`"instanceType":"m6i.2xlarge","kind":"AWSMachineProviderConfig","loadBalancers":[%[2]s],"metadataServiceOptions":{},` +
	`"placement":{"availabilityZone":%[3]q,"region":%[4]q},"securityGroups":[%[5]s],"subnet":%[6]s,` +
	`"tags":[{"name":"kubernetes.io/cluster/%[1]s","value":"owned"}],"userDataSecret":{"name":"master-user-data"}}`

func (c *Cluster) masters() []sim.Master {
	balancers := fmt.Sprintf(`{"name":"%s-int","type":"network"}`, c.infra)
	if !c.options.InstalledPrivate {
		balancers += fmt.Sprintf(`,{"name":"%s-ext","type":"network"}`, c.infra)
	}
	byName := func(name string) string { return fmt.Sprintf(`{"filters":[{"name":"tag:Name","values":[%q]}]}`, name) }
	groups := strings.Join(collect(collect(c.masterGroups, securityGroupName), byName), ",")
	var masters []sim.Master
	for i, s := range c.privateSubnets {
		subnet := byName(s.name)
		if c.options.CustomerVPC {
			subnet = fmt.Sprintf(`{"id":%q}`, s.id)
		}
		spec := fmt.Appendf(nil, providerSpecFormat, c.infra, balancers, s.zone, c.home.name, groups, subnet)
		masters = append(masters, sim.Master{Name: c.masterName(i), Zone: s.zone, ProviderSpec: spec})
	}
	return masters
}

// EnsureMaster starts the instance if need be, and registers it in every target group of the
// balancers that it lists. If one of those is missing, the instance runs but joins none.
func (c *Cluster) EnsureMaster(master sim.Master) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := c.instanceNamed(master.Name)
	if i == nil {
		s := find(c.privateSubnets, func(s *subnet) bool { return s.zone == master.Zone })
		if s == nil {
			return fmt.Errorf("machine %s: the cluster has no subnet in zone %q", master.Name, master.Zone)
		}
		i = c.launch(master.Name, s, true)
	}
	groups, err := c.groupsListedBy(master)
	for _, g := range groups {
		g.register(target{id: g.idOf(i), port: g.port, registered: time.Now()})
	}
	return err
}

// DeleteMaster ends an instance. Its address stays in the target groups of balancers that it does not list.
func (c *Cluster) DeleteMaster(master sim.Master) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := c.instanceNamed(master.Name)
	if i == nil {
		return nil
	}
	groups, err := c.groupsListedBy(master)
	if err != nil {
		return err
	}
	for _, g := range groups {
		g.drop(i.ip.String())
	}
	for _, g := range c.home.elb.groups {
		g.drop(i.id) // AWS does this itself for a terminated instance.
	}
	c.home.instances = without(c.home.instances, i)
	return nil
}

func (c *Cluster) instanceNamed(name string) *instance {
	return find(c.home.instances, func(i *instance) bool { return i.name == name && i.subnet.vpc == c.vpc })
}

func (c *Cluster) groupsListedBy(master sim.Master) ([]*targetGroup, error) {
	var spec struct {
		LoadBalancers []struct {
			Name string `json:"name"`
		} `json:"loadBalancers"`
	}
	if err := json.Unmarshal(master.ProviderSpec, &spec); err != nil {
		return nil, fmt.Errorf("machine %s: reading the provider spec: %w", master.Name, err)
	}
	var groups []*targetGroup
	for _, listed := range spec.LoadBalancers {
		b := c.home.elb.balancerNamed(listed.Name)
		if b == nil {
			return nil, fmt.Errorf("machine %s: LoadBalancerNotFound: load balancer %s not found", master.Name, listed.Name)
		}
		for _, l := range b.listeners {
			groups = append(groups, c.home.elb.group(l.groupARN))
		}
	}
	return groups, nil
}
