package gcpsim

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

const providerSpecFormat = `{"apiVersion":"machine.openshift.io/v1beta1","canIPForward":false,` +
	`"credentialsSecret":{"name":"gcp-cloud-credentials"},"deletionProtection":false,` +
	`"disks":[{"autoDelete":true,"boot":true,"image":"projects/rhcos-cloud/global/images/rhcos","sizeGb":128,"type":"pd-ssd"}],` +
	`"kind":"GCPMachineProviderSpec","machineType":"n2-standard-8",` +
	`"networkInterfaces":[{"network":"%[1]s-network","subnetwork":"%[1]s-master-subnet"}],"projectID":%[2]q,"region":%[3]q,` +
	`"serviceAccounts":[{"email":"%[1]s-m@%[2]s.iam.gserviceaccount.com","scopes":["https://www.googleapis.com/auth/cloud-platform"]}],` +
	`"tags":["%[1]s-%[4]s"],%[5]s"userDataSecret":{"name":"master-user-data"},"zone":%[6]q}`

func (c *Cluster) installedMasters() (masters []sim.Master) {
	tag, pools := "master", ""
	if c.isClusterAPI() {
		tag = "control-plane"
	} else if !c.options.InstalledPrivate {
		pools = fmt.Sprintf(`"targetPools":["%s-api"],`, c.infra)
	}
	for i, suffix := range []string{"-b", "-c", "-d"} {
		zone := c.Region() + suffix
		spec := fmt.Appendf(nil, providerSpecFormat, c.infra, c.Project(), c.Region(), tag, pools, zone)
		masters = append(masters, sim.Master{Name: fmt.Sprintf("%s-master-%d", c.infra, i), Zone: zone, ProviderSpec: spec})
	}
	return masters
}

func (c *Cluster) instanceLink(name, zone string) string {
	return linkPrefix + "projects/" + c.Project() + "/zones/" + zone + "/instances/" + name
}

func (c *Cluster) masterGroup(zone string) groupBackend {
	return groupBackend{linkPrefix + "projects/" + c.Project() + "/zones/" + zone + "/instanceGroups/" + c.infra + "-master-" + zone}
}

// EnsureMaster starts the instance if need be, adds it to the pools that it lists, and then to its
// zone's group behind the internal balancer. If a pool is missing, the instance runs but joins nothing.
func (c *Cluster) EnsureMaster(master sim.Master) error {
	defer c.lock()()
	if _, running := c.masters[master.Name]; !running {
		c.masters[master.Name] = noGroup
	}
	pools, err := c.poolsListedBy(master)
	if err != nil {
		return err
	}
	for _, pool := range pools {
		pool.Instances = including(pool.Instances, c.instanceLink(master.Name, master.Zone))
	}
	c.masters[master.Name] = master.Zone
	service := c.targets[c.internalService()]
	service.Backends = including(service.Backends, c.masterGroup(master.Zone))
	return nil
}

// noGroup stands in for the zone of an instance that has joined no group.
const noGroup = "none"

// DeleteMaster ends an instance. It stays in the pools that it does not list.
func (c *Cluster) DeleteMaster(master sim.Master) error {
	defer c.lock()()
	if _, running := c.masters[master.Name]; !running {
		return nil
	}
	pools, err := c.poolsListedBy(master)
	if err != nil {
		return err
	}
	for _, pool := range pools {
		pool.Instances = slices.DeleteFunc(pool.Instances, func(link string) bool { return link == c.instanceLink(master.Name, master.Zone) })
	}
	delete(c.masters, master.Name)
	return nil
}

func (c *Cluster) poolsListedBy(master sim.Master) (pools []*target, err error) {
	var spec struct {
		TargetPools []string `json:"targetPools"`
	}
	if err := json.Unmarshal(master.ProviderSpec, &spec); err != nil {
		return nil, fmt.Errorf("machine %s: reading the provider spec: %w", master.Name, err)
	}
	for _, name := range spec.TargetPools {
		pool := c.targets[c.regional(targetPools, name)]
		if pool == nil {
			return nil, fmt.Errorf("machine %s: target pool %s was not found", master.Name, name)
		}
		pools = append(pools, pool)
	}
	return pools, nil
}

func including[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
