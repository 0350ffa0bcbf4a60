// Package cluster finds out what kind of cluster the server runs on, and holds
// the few helpers that every writer of cluster objects needs.
package cluster

import (
	"context"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/util/version"
)

// Facts describe the cluster. They are read afresh for each write and each repair.
type Facts struct {
	// OpenShift is false on plain Kubernetes.
	OpenShift bool
	// Version is the OpenShift release that all components have reached, or nil if there is none.
	Version *version.Version
	// Hosted is true if the control plane runs outside the cluster.
	Hosted bool

	// Platform is the cloud. Provider-specific settings are in PlatformStatus.
	Platform       configv1.PlatformType
	PlatformStatus configv1.PlatformStatus
	// InfraName is the prefix of the installer's cloud resources.
	InfraName string

	// Domain is the cluster's own domain, in lower case and without a final dot.
	Domain string
	// AppsDomain is the default router's domain.
	AppsDomain string
	// DNS holds the cluster's zones. A zone is nil if the cluster has none of that kind.
	DNS configv1.DNSSpec
	// SelfHostedDNS is true if the cluster's names are not kept in the cloud's DNS.
	SelfHostedDNS bool

	// Proxy is the cluster-wide proxy, which applies to cloud calls.
	Proxy configv1.ProxyStatus
}

// AtLeast reports whether the cluster runs OpenShift major.minor or later.
func (f Facts) AtLeast(major, minor uint) bool {
	return f.Version != nil && f.Version.AtLeast(version.MajorMinor(major, minor))
}

// NoControlPlane says why the cluster has no control plane of its own to publish, or "" if it has one.
func (f Facts) NoControlPlane() string {
	switch {
	case !f.OpenShift:
		return "this is not an OpenShift cluster"
	case f.Hosted:
		return "the control plane is hosted outside this cluster"
	}
	return ""
}

// Source reads the Facts.
type Source func(context.Context) (Facts, error)
