package sandbox

import (
	"fmt"
	"net/netip"
	"strings"
	"text/tabwriter"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

// Three clients to judge exposure by. Their addresses are reserved for documentation or private use.
var (
	// Internet is a stranger.
	Internet = sim.Client{IP: netip.MustParseAddr("203.0.113.99")}
	// AllowListed is on the internet too, and in the allow-list of the example admin endpoint.
	AllowListed = sim.Client{IP: netip.MustParseAddr("192.0.2.10")}
	// VPC is inside the cluster's network.
	VPC = sim.Client{IP: netip.MustParseAddr("10.0.0.99"), InVPC: true}
)

// Endpoint is a name under the cluster's domain, and a port.
type Endpoint struct {
	Name string
	Port int32
}

// The usual endpoints.
var (
	API      = Endpoint{Name: "api", Port: 6443}
	AdminAPI = Endpoint{Name: "rh-api", Port: 6443}
	Apps     = Endpoint{Name: "console.apps", Port: 443}
)

// Domain is the cluster's domain.
func (s *Sandbox) Domain() string { return s.Cloud.Installation().DNS.BaseDomain }

// Reach asks the simulated cloud whether a client can connect to an endpoint now.
func (s *Sandbox) Reach(from sim.Client, to Endpoint) sim.Verdict {
	return s.Cloud.Reach(from, to.Name+"."+s.Domain(), to.Port)
}

// ReachTable shows which of the usual endpoints the Internet, an address of the caller's choice and the VPC can reach.
func (s *Sandbox) ReachTable(address netip.Addr) string {
	rows := []string{fmt.Sprintf("ENDPOINT\tFROM THE INTERNET\tFROM %s\tFROM THE VPC", address)}
	for _, endpoint := range []Endpoint{API, AdminAPI, Apps} {
		host := endpoint.Name + "." + s.Domain()
		row := host
		for _, from := range []sim.Client{Internet, {IP: address}, VPC} {
			row += "\t" + describe(s.Reach(from, endpoint), host)
		}
		rows = append(rows, row)
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	// A strings.Builder never fails.
	_, _ = fmt.Fprintln(table, strings.Join(rows, "\n"))
	_ = table.Flush()
	return text.String()
}

func describe(verdict sim.Verdict, host string) string {
	if verdict.Reached {
		return "yes"
	}
	return "no: " + strings.TrimPrefix(verdict.Why, host+" ")
}
