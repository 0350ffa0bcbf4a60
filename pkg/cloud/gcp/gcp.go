// Package gcp is the cloud.Provider for Google Cloud.
//
// The API is closed by deleting its public forwarding rule and nothing else,
// so it comes back at the same address. Resources are found by exact name.
package gcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"

	configv1 "github.com/openshift/api/config/v1"
	"google.golang.org/api/cloudresourcemanager/v1"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/dns/v1"
	"google.golang.org/api/option"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cloud/cloudconfig"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
)

// SecretName is the Secret with the credentials, shared with cloud-ingress-operator.
const SecretName = cloudconfig.GCPSecret

// EndpointVariable names the environment variable that replaces the base URL of Compute Engine,
// Cloud DNS and Resource Manager.
const EndpointVariable = "GCP_ENDPOINT_URL"

// Platform returns Google Cloud as a cloud that the server can use.
func Platform() cloud.Platform { return cloud.Platform{Secret: SecretName, New: newProvider} }

type provider struct {
	facts  cluster.Facts
	status configv1.GCPPlatformStatus

	regional, global scope
	dns              *dns.Service
	services         serviceAPI
	armor            armorAPI
	// network is the link of the cluster's VPC, once it is known.
	network atomic.Pointer[string]
	// healthTried is true once the health of the masters has been asked for with these credentials.
	healthTried atomic.Bool
	// lastHealthy is the master that was last seen healthy behind an admin endpoint.
	lastHealthy atomic.Pointer[poolMember]
}

// newProvider gives Google's clients an HTTP client that is already authorised. Left to
// themselves they would fall back to the node's metadata server, and so act with the node's rights.
func newProvider(access cloud.Access) (cloud.Provider, error) {
	status := access.Facts.PlatformStatus.GCP
	if status == nil || status.ProjectID == "" || status.Region == "" {
		return nil, errors.New("the cluster's GCP project and region are not known")
	}
	source, err := parseCredentials(access)
	if err != nil {
		return nil, err
	}
	authorised := option.WithHTTPClient(&http.Client{
		Transport: newAuthoriser(source, access.HTTP.Transport),
		// A redirect would take the token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
	engine, err := compute.NewService(context.Background(), authorised, option.WithEndpoint(baseURL("compute")+"/compute/v1/"))
	if err != nil {
		return nil, fmt.Errorf("make the Compute Engine client: %w", err)
	}
	names, err := dns.NewService(context.Background(), authorised, option.WithEndpoint(baseURL("dns")+"/"))
	if err != nil {
		return nil, fmt.Errorf("make the Cloud DNS client: %w", err)
	}
	projects, err := cloudresourcemanager.NewService(context.Background(), authorised,
		option.WithEndpoint(baseURL("cloudresourcemanager")+"/"))
	if err != nil {
		return nil, fmt.Errorf("make the Resource Manager client: %w", err)
	}
	return &provider{
		facts: access.Facts, status: *status, dns: names,
		services: newServiceAPI(engine, projects), armor: newArmorAPI(engine, status.ProjectID),
		regional: regionalScope(engine, status.ProjectID, status.Region), global: globalScope(engine, status.ProjectID),
	}, nil
}

func baseURL(service string) string {
	return strings.TrimSuffix(cmp.Or(os.Getenv(EndpointVariable), "https://"+service+".googleapis.com"), "/")
}
