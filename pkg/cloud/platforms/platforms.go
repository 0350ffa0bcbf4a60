// Package platforms lists the clouds that the server can use.
package platforms

import (
	configv1 "github.com/openshift/api/config/v1"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cloud/aws"
	"github.com/cloud-ingress/apiserver/pkg/cloud/gcp"
)

// All returns them by the name that OpenShift gives each.
func All() map[configv1.PlatformType]cloud.Platform {
	return map[configv1.PlatformType]cloud.Platform{
		configv1.AWSPlatformType: aws.Platform(),
		configv1.GCPPlatformType: gcp.Platform(),
	}
}
