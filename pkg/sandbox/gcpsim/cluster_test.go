package gcpsim_test

import (
	"net/netip"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/gcpsim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

func TestWhatEachInstallExposes(t *testing.T) {
	api, bystander := HaveField("Backend", sim.APIBackend), HaveField("Backend", HavePrefix(gcpsim.BystanderPrefix))
	for _, layout := range []sim.Layout{sim.Terraform, sim.ClusterAPI} {
		g := NewWithT(t)
		public := gcpsim.New(gcpsim.Options{Layout: layout})
		g.Expect(public.Exposed(stranger)).To(And(ConsistOf(api, bystander, bystander, bystander), HaveEach(HaveField("Reached", true))))
		g.Expect(public.Reach(stranger, "api-int.demo.example.com", 6443).Reached).To(BeFalse())
		g.Expect(public.Reach(stranger, apiName, 22623).Reached).To(BeFalse())

		g.Expect(public.Console().CloseAsOldOperator()).To(Succeed())
		g.Expect(public.Reach(stranger, apiName, 6443).Why).To(HaveSuffix("is internal"))
		g.Expect(public.Console().RecreateExternal()).To(Succeed())
		g.Expect(public.Console().PointRecord(gcpsim.PublicZone, apiName, public.ExternalName())).To(Succeed())
		g.Expect(public.Reach(stranger, apiName, 6443).Reached).To(BeTrue())

		private := gcpsim.New(gcpsim.Options{Layout: layout, InstalledPrivate: true, NoBystanders: true})
		g.Expect(private.Exposed(stranger)).To(BeEmpty())
		g.Expect(private.Reach(insider, apiName, 6443).Reached).To(BeTrue())
		g.Expect(private.Installation().DNS.PublicZone).To(BeNil())
		g.Expect(string(private.Installation().Masters[0].ProviderSpec)).NotTo(ContainSubstring("targetPools"))
	}
}

func TestAServicesBalancer(t *testing.T) {
	on(t, gcpsim.Options{ZoneIDsAsPaths: true}, func(h *harness) {
		const host = "console.apps.demo.example.com"
		before, zone := h.Inventory(), *h.Installation().DNS.PublicZone
		service := sim.ServiceBalancer{Name: "a1234", Service: "web/router", Ports: []int32{80, 443}}
		first := must(h.EnsureBalancer(service))
		h.Expect(h.PublishRecord(zone, "*.apps.demo.example.com", first)).To(Succeed())
		h.Expect(h.compute.ForwardingRules.Get(project, region, "a1234").Do()).To(And(
			HaveField("IPAddress", first.IP), HaveField("PortRange", "80-443"), HaveField("Description", ContainSubstring("web/router"))))
		h.Expect(h.Reach(stranger, host, 443)).To(And(HaveField("Reached", true), HaveField("Backend", "web/router")))
		h.Expect(h.Reach(stranger, host, 81).Reached).To(BeFalse())
		h.Expect(h.Reach(insider, host, 443).Why).To(HaveSuffix("does not resolve"), "the private zone hides the public one")

		service.SourceRanges = []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}
		h.Expect(h.EnsureBalancer(service)).To(Equal(first))
		h.Expect(h.Reach(stranger, host, 443).Reached).To(BeFalse())
		h.Expect(h.Reach(sim.Client{IP: netip.MustParseAddr("192.0.2.7")}, host, 443).Reached).To(BeTrue())

		h.Expect(h.Console().DeleteBalancer("web/router")).To(Succeed())
		h.Expect(h.EnsureBalancer(service)).NotTo(Equal(first))

		service.Internal, service.SourceRanges = true, nil
		moved := must(h.EnsureBalancer(service))
		h.Expect(netip.MustParseAddr(moved.IP).IsPrivate()).To(BeTrue())
		h.Expect(h.Reach(insider, moved.IP, 443).Reached).To(BeTrue())
		h.Expect(h.Exposed(stranger)).NotTo(ContainElement(HaveField("Backend", "web/router")))

		h.Expect(h.DeleteBalancer(service)).To(Succeed())
		h.Expect(h.DeleteRecord(zone, "*.apps.demo.example.com")).To(Succeed())
		h.Expect(h.Inventory()).To(Equal(before))
	})
}

func TestMastersNeedTheirPoolButNotItsRule(t *testing.T) {
	on(t, gcpsim.Options{}, func(h *harness) {
		masters := h.Installation().Masters
		unlisted := sim.Master{Name: "unlisted", Zone: masters[0].Zone, ProviderSpec: []byte(`{}`)}
		h.Expect(h.EnsureMaster(unlisted)).To(Succeed())
		for _, master := range masters {
			h.Expect(h.DeleteMaster(master)).To(Succeed())
		}
		h.Expect(h.Reach(stranger, apiName, 6443).Why).To(HaveSuffix("has no target that answers"))
		h.Expect(h.Reach(insider, apiName, 6443).Reached).To(BeTrue())

		h.succeed(h.deleteRule())
		h.Expect(h.EnsureMaster(masters[0])).To(Succeed())
		h.Expect(h.Console().DeleteExternalTarget()).To(Succeed())
		h.Expect(h.EnsureMaster(masters[0])).To(MatchError(ContainSubstring("target pool " + apiRule + " was not found")))
		h.Expect(h.DeleteMaster(masters[0])).NotTo(Succeed())
	})
}
