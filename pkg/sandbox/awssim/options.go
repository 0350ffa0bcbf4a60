package awssim

import (
	"cmp"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

// Options describe a cluster to install. The zero value is a public cluster,
// demo.example.com, in the Terraform layout in us-east-1.
type Options struct {
	// Name defaults to "demo". The infrastructure name is Name + "-x7k2p".
	Name string
	// BaseDomain defaults to "example.com". Clusters with one base domain share its public zone.
	BaseDomain string
	Layout     sim.Layout
	Region     string
	// Timings is read by New only: Install keeps the account's.
	Timings sim.Timings

	// InstalledPrivate is "publish: Internal": no public balancer, target group or zone. It implies CustomerVPC.
	InstalledPrivate bool
	// NoPublicSubnets leaves the VPC without a way to the internet. It implies InstalledPrivate.
	NoPublicSubnets bool
	// CustomerVPC has its own subnet names and no role tags. Its public subnets use the main route
	// table, and the first two are unfit for a balancer: one in a Local Zone, one short of addresses.
	CustomerVPC bool
	// PrivateZoneInOtherAccount makes the private zone reachable only by assuming Cluster.ZoneRole.
	PrivateZoneInOtherAccount bool
	// GovCloud defaults the region to us-gov-west-1. Records in its regions are CNAMEs.
	GovCloud bool
	// DualStack gives subnets and network balancers IPv6, and adds AAAA records.
	DualStack bool
	// UserProvisionedDNS keeps the cluster's names outside Route 53.
	UserProvisionedDNS bool
	// ResourceTags are the customer's tags for everything made for the cluster.
	ResourceTags map[string]string
	// DeletionProtection is turned on for the public API balancer.
	DeletionProtection bool
	// NamesakePrivateZone adds another VPC's private zone with the cluster's name, listed before the cluster's own.
	NamesakePrivateZone bool
	// NoBystanders leaves out the balancers and the zone that are there only to be left alone.
	NoBystanders bool
	// WebIdentityTokenFile makes the credentials a role and this file, into which the caller writes WebIdentityToken.
	WebIdentityTokenFile string
}

// WebIdentityToken is the token that STS accepts until Principal.TrustWebToken sets another.
const WebIdentityToken = "fake-web-identity-token"

func (o Options) withDefaults() Options {
	o.Name, o.BaseDomain = cmp.Or(o.Name, "demo"), cmp.Or(o.BaseDomain, "example.com")
	o.Layout = cmp.Or(o.Layout, sim.Terraform)
	if o.GovCloud {
		o.Region = cmp.Or(o.Region, "us-gov-west-1")
	}
	o.Region = cmp.Or(o.Region, "us-east-1")
	o.GovCloud = partitionOf(o.Region) == "aws-us-gov"
	o.InstalledPrivate = o.InstalledPrivate || o.NoPublicSubnets
	o.CustomerVPC = o.CustomerVPC || o.InstalledPrivate
	return o
}
