package apiserver

import (
	configv1 "github.com/openshift/api/config/v1"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cloud/aws"
)

// Platforms are the clouds that the server can use.
func Platforms() map[configv1.PlatformType]cloud.Platform {
	return map[configv1.PlatformType]cloud.Platform{
		configv1.AWSPlatformType: aws.Platform(),
	}
}
