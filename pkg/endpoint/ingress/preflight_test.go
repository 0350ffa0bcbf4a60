package ingress_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

// An emergency is stored unchecked, and the host then refuses what would replace the balancer.
func TestAnEmergencyDeletesNothingThatItCannotReplace(t *testing.T) {
	for name, tc := range map[string]struct{ nginx, refused, service, from, to string }{
		"type":       {"", "PatchIngressController", "router-tools", "", "type: NLB"},
		"domain":     {"", "CreateIngressController", "router-tools", "", "dnsName: tools.eu.demo.example.com"},
		"controller": {operators.NGINXHelm, "CreateNginxIngress", "router-tools", "", "controller: NGINX"},
		"NGINX type": {operators.NGINXLegacy, "PatchService", "tools-balancer", "controller: NGINX", "controller: NGINX, type: NLB"},
	} {
		run(t, name, operators.Options{OpenShiftVersion: "4.18.0", NGINX: tc.nginx}, func(r *rig) {
			entry := func(fields string) string {
				if !strings.Contains(fields, "dnsName") {
					fields = `dnsName: "*.tools", ` + fields
				}
				return "[{listening: internal, " + fields + "}]"
			}
			r.publish(entry(tc.from))
			before := r.service(tc.service)
			r.fail(tc.refused, sim.Refuse)
			r.hold()
			if name == "controller" {
				r.refused(entry(tc.to), "cannot also widen") // Another controller may serve other applications.
			} else {
				r.Expect(r.accepted(entry(tc.to))).To(ContainElement(ContainSubstring("denied the request")))
			}
			time.Sleep(5 * time.Minute)
			r.Expect(r.service(tc.service)).To(Equal(before))
			r.Expect(r.reaches(insider, "tools")).To(BeTrue())

			r.calls.ClearRules()
			r.settle()
		})
	}
}

func TestAnEmergencyClosesAlthoughTheRestIsRefused(t *testing.T) {
	run(t, "", current, func(r *rig) {
		r.publish(publicDefault)
		r.fail("CreateIngressController", sim.Refuse)
		r.hold()
		r.accepted("[{default: true, listening: internal, dnsName: a.demo.example.com}]")
		r.Expect(r.public("router-default")).To(BeFalse())
		time.Sleep(5 * time.Minute)
		r.Expect([]bool{r.reaches(insider, "apps"), r.reaches(stranger, "apps")}).To(Equal([]bool{true, false}))
		r.Expect(r.endpoint("default").State).To(Equal(v1alpha1.EndpointFailed))
	})
}

func TestAnOperatorThatIsBehindDoesNotReopenARouter(t *testing.T) {
	behind := current
	behind.CacheLag = 10 * time.Second
	for _, closed := range []string{privateDefault, privateNLB, "[{default: true, listening: internal, dnsName: a.demo.example.com}]"} {
		run(t, closed, behind, func(r *rig) {
			r.publish(publicDefault)
			public := r.service("router-default").UID
			r.never(func() bool {
				return r.public("router-default") && r.service("router-default").UID != public
			}, "the router got a new public balancer")
			r.hold()
			r.accepted(closed)
			r.settle()
			r.Expect(r.balancers()).To(ConsistOf(ContainSubstring(" internal ")))
		})
	}
}
