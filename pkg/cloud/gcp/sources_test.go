package gcp

import (
	"testing"

	. "github.com/onsi/gomega"
	"google.golang.org/api/compute/v1"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
)

const balancerAddress, office = "203.0.113.10", "192.0.2.0/24"

func TestCoversTCP(t *testing.T) {
	for name, tc := range map[string]struct {
		protocol string
		ports    []string
		want     bool
	}{
		"no ports are all ports": {"tcp", nil, true},
		"all protocols":          {"all", nil, true},
		"TCP by its number":      {"6", []string{"22", "6443"}, true},
		"a range's first port":   {"tcp", []string{"6443-7000"}, true},
		"a range's last port":    {"tcp", []string{"443-6443"}, true},
		"the ports either side":  {"tcp", []string{"0-6442", "6444-65535"}, false},
		"UDP":                    {"udp", []string{"6443"}, false},
	} {
		NewWithT(t).Expect(coversTCP(tc.protocol, tc.ports, 6443)).To(Equal(tc.want), name)
	}
}

// reaching lists who gets to the API's port by rules that are not the cloud controller's.
func reaching(rules ...*compute.Firewall) []string {
	service := cloud.ServiceBalancer{Name: "a1", Address: balancerAddress, Ports: []int32{6443}}
	var ranges []string
	for _, others := range (firewallRules{network: "ours", infra: "demo", all: rules}).sources(service, "own").Others {
		ranges = append(ranges, others...)
	}
	return ranges
}

func allowingOffice() *compute.Firewall {
	return &compute.Firewall{
		Name: "allow", Network: "ours", Direction: "INGRESS", Priority: 1000, SourceRanges: []string{office},
		TargetTags: []string{"demo-master"}, Allowed: []*compute.FirewallAllowed{{IPProtocol: "tcp"}},
	}
}

func TestWhomAnAllowRuleLetsIn(t *testing.T) {
	type rule = compute.Firewall
	for name, tc := range map[string]struct {
		edit func(*rule)
		want []string
	}{
		"no source is everyone":       {func(r *rule) { r.SourceRanges = nil }, []string{"0.0.0.0/0"}},
		"a source tag is no outsider": {func(r *rule) { r.SourceRanges, r.SourceTags = nil, []string{"demo-worker"} }, nil},
		"health checks are no client": {func(r *rule) { r.SourceRanges = []string{"35.191.0.0/16"} }, nil},
		"no target is every instance": {func(r *rule) { r.TargetTags = nil }, []string{office}},
		"other instances":             {func(r *rule) { r.TargetTags = []string{"bastion"} }, nil},
		"the balancer's subnet":       {func(r *rule) { r.DestinationRanges = []string{"203.0.113.0/24"} }, []string{office}},
		"another address":             {func(r *rule) { r.DestinationRanges = []string{"203.0.113.11/32"} }, nil},
		"another network":             {func(r *rule) { r.Network = "theirs" }, nil},
		"disabled":                    {func(r *rule) { r.Disabled = true }, nil},
		"egress":                      {func(r *rule) { r.Direction = "EGRESS" }, nil},
	} {
		allow := allowingOffice()
		tc.edit(allow)
		NewWithT(t).Expect(reaching(allow)).To(Equal(tc.want), name)
	}
}

func TestWhenADenyRuleWins(t *testing.T) {
	type rule = compute.Firewall
	for name, tc := range map[string]struct {
		edit func(*rule)
		want []string
	}{
		"with a lower number":        {func(r *rule) { r.Priority = 0 }, nil},
		"in a tie":                   {func(r *rule) { r.Priority = 1000 }, nil},
		"not with a higher number":   {func(r *rule) { r.Priority = 1001 }, []string{office}},
		"not for other clients":      {func(r *rule) { r.SourceRanges = []string{"0.0.0.0/1"} }, []string{office}},
		"not for IPv6 alone":         {func(r *rule) { r.SourceRanges = []string{"::/0"} }, []string{office}},
		"not for another port":       {func(r *rule) { r.Denied[0].Ports = []string{"22"} }, []string{office}},
		"on the same nodes":          {func(r *rule) { r.TargetTags = []string{"demo-master", "demo-worker"} }, nil},
		"not on other nodes":         {func(r *rule) { r.TargetTags = []string{"demo-worker"} }, []string{office}},
		"not for an unknown account": {func(r *rule) { r.TargetServiceAccounts = []string{"a@example.com"} }, []string{office}},
	} {
		deny := &rule{
			Name: "deny", Network: "ours", Direction: "INGRESS", Priority: 900, SourceRanges: []string{"0.0.0.0/0"},
			Denied: []*compute.FirewallDenied{{IPProtocol: "tcp"}},
		}
		tc.edit(deny)
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(reaching(allowingOffice(), deny)).To(Equal(tc.want)) })
	}
}

func TestEveryoneButDeniesExactlyTheUnlisted(t *testing.T) {
	for name, tc := range map[string]struct{ listed, denied []string }{
		"overlapping ranges":     {[]string{"0.0.0.0/1", "10.0.0.0/8"}, []string{"128.0.0.0/1"}},
		"IPv6 lets no IPv4 in":   {[]string{"::/0"}, []string{"0.0.0.0/0"}},
		"a bad range is no hole": {[]string{"office"}, []string{"0.0.0.0/0"}},
		// GCP would read a rule with no source as denying everyone.
		"all in two halves": {[]string{"0.0.0.0/1", "128.0.0.0/1"}, []string{exposure.Nobody}},
	} {
		NewWithT(t).Expect(everyoneBut(tc.listed)).To(Equal(tc.denied), name)
	}
	NewWithT(t).Expect(everyoneBut([]string{"192.0.2.6/32"})).To(And(HaveLen(32), ContainElements("192.0.2.4/31", "192.0.2.7/32")))
}

func TestTheAPIsDenyRuleIsSentWithPriorityZero(t *testing.T) {
	f := apiFirewall{&firewall{}, &frontend{address: &compute.Address{Address: balancerAddress}}}
	// GCP gives 1000 to a rule that is sent without a priority, and the client leaves zeros out.
	NewWithT(t).Expect(f.denying([]string{office}).MarshalJSON()).To(And(
		ContainSubstring(`"priority":0`), ContainSubstring(`"destinationRanges":["203.0.113.10/32"]`),
		ContainSubstring(`"denied":[{"IPProtocol":"tcp","ports":["6443"]}]`),
	))
}
