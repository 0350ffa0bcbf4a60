// Package certs lets the host reach the server: it registers the APIService and, where nobody else
// owns the serving certificate, keeps one and has the host trust it.
package certs

import (
	"cmp"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// The names in the release's manifests.
const (
	DefaultServiceName = "cloud-ingress-apiserver"
	DefaultServicePort = 443
	DefaultSecretName  = "cloud-ingress-apiserver-self-signed"
)

// Options say where the server is installed. An empty field takes its default.
type Options struct {
	// Namespace holds the Service and the Secret.
	Namespace string
	// ServiceName is the Service through which the host reaches the server.
	ServiceName string
	// SecretName is the Secret in which the replicas share a self-managed certificate.
	SecretName string
	// ServicePort is the Service's port.
	ServicePort int32
}

func (o Options) withDefaults() Options {
	return Options{
		Namespace:   cmp.Or(o.Namespace, v1alpha1.DefaultNamespace),
		ServiceName: cmp.Or(o.ServiceName, DefaultServiceName),
		SecretName:  cmp.Or(o.SecretName, DefaultSecretName),
		ServicePort: cmp.Or(o.ServicePort, DefaultServicePort),
	}
}

// host is the name that the aggregator verifies.
func (o Options) host() string { return o.ServiceName + "." + o.Namespace + ".svc" }
