package sandbox

import (
	"cmp"
	"maps"
	"slices"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/awssim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/gcpsim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

const (
	// AWS is a simulated AWS account.
	AWS = "aws"
	// GCP is a simulated Google Cloud project.
	GCP = "gcp"
	// NoPlatform is a cluster with no cloud, as on bare metal.
	NoPlatform = "none"
)

// platform is all that the sandbox needs to know about a cloud.
type platform struct {
	newCloud func(Options) sim.Cloud
	// serverEnv sends the server's SDK to the simulator at url.
	serverEnv func(options Options, url string) []string
	// location is the flags that tell the server where the cluster is, on plain Kubernetes.
	location func(*configv1.PlatformStatus) []string
}

// tokenIssuer is a cloud whose credentials say where to fetch tokens, and so must learn its own URL.
type tokenIssuer interface{ SetAuthURL(base string) }

// platforms is the one place to add a cloud.
var platforms = map[string]platform{
	AWS: {
		newCloud: func(o Options) sim.Cloud { return awssim.New(awssim.Options{Layout: o.Layout, Timings: o.Timings}) },
		serverEnv: func(o Options, url string) []string {
			return []string{"AWS_ENDPOINT_URL=" + cmp.Or(o.AWSEndpoint, url)}
		},
		location: func(status *configv1.PlatformStatus) []string { return []string{"--region=" + status.AWS.Region} },
	},
	GCP: {
		newCloud: func(o Options) sim.Cloud { return gcpsim.New(gcpsim.Options{Layout: o.Layout, Timings: o.Timings}) },
		serverEnv: func(_ Options, url string) []string {
			// Nothing can listen on port 0, so the metadata service is out of reach.
			return []string{"GCP_ENDPOINT_URL=" + url, "GCE_METADATA_HOST=127.0.0.1:0"}
		},
		location: func(status *configv1.PlatformStatus) []string {
			return []string{"--region=" + status.GCP.Region, "--project=" + status.GCP.ProjectID}
		},
	},
}

// Platforms lists the values of Options.Platform.
func Platforms() []string { return append(slices.Sorted(maps.Keys(platforms)), NoPlatform) }
