package cloud

import (
	"context"
	"net/netip"
	"regexp"
	"strings"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// ScopeReader is a Provider on which a balancer's address does not always show its scope.
type ScopeReader interface {
	// ReadScope returns the real scope of the balancer at a Service's address, or "" if it finds none there.
	ReadScope(context.Context, ServiceBalancer) (v1alpha1.Listening, error)
}

var (
	// sharedAddresses are not private by RFC 1918, but the internet does not route to them.
	sharedAddresses = netip.MustParsePrefix("100.64.0.0/10")
	// AWS starts the name of a Classic or Application Load Balancer with "internal-" if, and only if, it is.
	classicHost = regexp.MustCompile(`\.elb\.amazonaws\.com(\.cn)?$`)
	// The name of a Network Load Balancer is the same in either scope.
	networkHost = regexp.MustCompile(`\.elb\.[a-z0-9-]+\.amazonaws\.com(\.cn)?$`)
)

// ScopeOfAddress is what an IP address or a host name shows by itself, which may be nothing.
func ScopeOfAddress(address string) v1alpha1.Listening {
	var private bool
	switch ip, err := netip.ParseAddr(address); {
	case err == nil:
		ip = ip.Unmap()
		private = ip.IsPrivate() || ip.IsLoopback() || ip.IsLinkLocalUnicast() || sharedAddresses.Contains(ip)
	case classicHost.MatchString(address):
		private = strings.HasPrefix(address, "internal-")
	case strings.HasSuffix(address, ".svc.cluster.local"):
		private = true
	default:
		return ""
	}
	if private {
		return v1alpha1.Internal
	}
	return v1alpha1.External
}

// HasReadableScope reports whether a ScopeReader can tell what the address does not show.
func HasReadableScope(address string) bool { return networkHost.MatchString(address) }
