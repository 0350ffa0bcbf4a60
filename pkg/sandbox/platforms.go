package sandbox

import (
	"cmp"
	"maps"
	"slices"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/awssim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

const (
	// AWS is a simulated AWS account.
	AWS = "aws"
	// NoPlatform is a cluster with no cloud, as on bare metal.
	NoPlatform = "none"
)

// platform is all that the sandbox needs to know about a cloud.
type platform struct {
	newCloud func(Options) sim.Cloud
	// serverEnv sends the server's SDK to the simulator at url.
	serverEnv func(options Options, url string) []string
	// region is for the server's --region, on plain Kubernetes.
	region func(*configv1.PlatformStatus) string
}

// platforms is the one place to add a cloud.
var platforms = map[string]platform{
	AWS: {
		newCloud: func(o Options) sim.Cloud { return awssim.New(awssim.Options{Layout: o.Layout, Timings: o.Timings}) },
		serverEnv: func(o Options, url string) []string {
			return []string{"AWS_ENDPOINT_URL=" + cmp.Or(o.AWSEndpoint, url)}
		},
		region: func(status *configv1.PlatformStatus) string { return status.AWS.Region },
	},
}

// Platforms lists the values of Options.Platform.
func Platforms() []string { return append(slices.Sorted(maps.Keys(platforms)), NoPlatform) }
