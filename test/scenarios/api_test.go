package scenarios_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/awssim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	. "github.com/cloud-ingress/apiserver/test/inprocess"
)

func TestRoundTripLeavesTheCloudAsInstalled(t *testing.T) {
	for _, layout := range []sim.Layout{sim.Terraform, sim.ClusterAPI} {
		t.Run(string(layout), func(t *testing.T) {
			Run(t, Options{Cloud: AWS(awssim.Options{Layout: layout})}, func(t *testing.T, c *Cluster) {
				g := NewWithT(t)
				installed := c.Cloud.Inventory()
				c.Publish(Scheme("rh-api", AdminRange))

				g.Expect(c.Apply(Strategy(private))).To(answer(200))
				g.Expect(c.Reaches(Internet, "api")).To(BeFalse())
				g.Expect(c.Reaches(VPC, "api")).To(BeTrue())
				g.Expect(c.Reaches(Bastion, "rh-api")).To(BeTrue())

				g.Expect(c.Apply(Strategy(public))).To(answer(200, "api is pending"))
				c.WaitReady(Strategy(public))
				g.Expect(c.Reaches(Internet, "api")).To(BeTrue())
				g.Expect(c.Delete(Scheme("rh-api"))).To(answer(200))
				g.Expect(c.Changes(installed)).To(BeEmpty())
				g.Expect(c.Operators.Rolls()).To(BeZero())
			})
		})
	}
}
