package admin

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

const listed, guest = "192.0.2.0/24", "198.51.100.7/32"

var (
	noon  = time.Date(2030, time.January, 31, 12, 0, 0, 0, time.UTC)
	onGCP = cluster.Facts{OpenShift: true, Platform: configv1.GCPPlatformType}
)

// schemeWith is disabled if it has no ranges.
func schemeWith(label string, ranges ...string) *v1alpha1.APIScheme {
	spec := v1alpha1.ManagementAPIServerIngress{Enabled: len(ranges) > 0, DNSName: label, AllowedCIDRBlocks: ranges}
	return &v1alpha1.APIScheme{Spec: v1alpha1.APISchemeSpec{ManagementAPIServerIngress: spec}}
}

func TestTemporaryAccessEndsAtItsInstant(t *testing.T) {
	for name, tc := range map[string]struct {
		cidr    string
		left    time.Duration
		want    []string
		overdue bool
	}{
		"a second to go":             {"198.51.100.7", time.Second, []string{listed, guest}, false},
		"at the instant":             {"198.51.100.7", 0, []string{listed}, true},
		"ended, but listed for good": {listed, -time.Hour, []string{listed}, false},
	} {
		t.Run(name, func(t *testing.T) {
			g, scheme := NewWithT(t), schemeWith(" RH-API ", "192.0.2.17/24")
			scheme.Spec.TemporaryAccess = []v1alpha1.TemporaryAccess{{CIDR: tc.cidr, Expires: metav1.NewTime(noon.Add(tc.left))}}
			scheme.Status.Endpoints = []v1alpha1.EndpointStatus{{AllowedCIDRBlocks: []string{listed, guest}}}
			claims, _, err := Claims(scheme, onGCP, noon)
			g.Expect(claims, err).To(ConsistOf(HaveField("Key", publish.Key("admin/rh-api"))))
			g.Expect(Ranges(claims[0].Goal)).To(Equal(tc.want))
			g.Expect(claims[0].Overdue).To(Equal(tc.overdue))
			g.Expect(NextExpiry(scheme, noon).Equal(noon.Add(tc.left))).To(Equal(tc.left > 0))
		})
	}
}

func TestOnlyAClusterWithItsOwnControlPlaneHasAnAdminEndpoint(t *testing.T) {
	g := NewWithT(t)
	for why, facts := range map[string]cluster.Facts{"not an OpenShift": {}, "hosted": {OpenShift: true, Hosted: true}} {
		g.Expect(Claims(schemeWith("rh-api", listed), facts, noon)).Error().To(MatchError(ContainSubstring(why)))
		g.Expect(Claims(schemeWith("rh-api"), facts, noon)).To(BeEmpty())
	}
}

func TestANameThatIsGivenUpWaitsForItsSuccessor(t *testing.T) {
	removal := func(successor string) map[publish.Key]publish.Goal {
		return map[publish.Key]publish.Goal{"admin/old": publish.NewGoal(Goal{Absent: true, Successor: successor})}
	}
	for name, tc := range map[string]struct {
		updated *v1alpha1.APIScheme
		want    map[publish.Key]publish.Goal
	}{
		"respelled": {schemeWith("OLD.", listed), nil},
		"renamed":   {schemeWith("new", listed), removal("new")},
		"disabled":  {schemeWith("old"), removal("")},
		"deleted":   {nil, removal("")},
	} {
		NewWithT(t).Expect(Released(schemeWith("old", listed), tc.updated)).To(Equal(tc.want), name)
	}
}
