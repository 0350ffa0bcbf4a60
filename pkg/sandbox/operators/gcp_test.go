package operators_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/gcpsim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

func onGCP(t *testing.T, options gcpsim.Options, test func(harness)) {
	t.Helper()
	on(t, func() sim.Cloud { return gcpsim.New(options) }, recent, test)
}

func TestAScopeChangeOnGCPKeepsTheServiceAndMovesTheAddress(t *testing.T) {
	onGCP(t, gcpsim.Options{PrivateZoneInOtherProject: true}, func(h harness) {
		before, inventory := read(h, service("router-default")), h.Cloud.Inventory()
		h.Expect(h.appsReach(stranger)).To(BeTrue())
		h.publish(internal)
		after := read(h, service("router-default"))
		h.Expect(after.UID).To(Equal(before.UID))
		h.Expect(after.Status.LoadBalancer).NotTo(Equal(before.Status.LoadBalancer))
		h.Expect(h.exposed("router-default")).To(BeZero())
		h.Expect(h.appsReach(insider)).To(BeTrue())

		h.publish(`{"scope":"External"}`)
		h.Expect(h.Cloud.Inventory()).To(Equal(inventory))
	})
}

func TestGCPKnowsBothInternalAnnotations(t *testing.T) {
	for _, key := range []string{"cloud.google.com/load-balancer-type", "networking.gke.io/load-balancer-type"} {
		onGCP(t, gcpsim.Options{}, func(h harness) {
			h.create(service("web"))
			h.Expect(h.exposed("web")).To(Equal(1))
			h.patch(service("web"), `{"metadata":{"annotations":{%q:"Internal"}}}`, key)
			h.Expect(h.exposed("web")).To(BeZero())
		})
	}
}

func TestTheDefaultRouterStartsInternalOnlyOnAPrivateInstall(t *testing.T) {
	onGCP(t, gcpsim.Options{InstalledPrivate: true}, func(h harness) { h.Expect(h.exposed("router-default")).To(BeZero()) })
	onGCP(t, gcpsim.Options{ClusterHostedDNS: true}, func(h harness) { h.Expect(h.exposed("router-default")).To(Equal(1)) })
}

func TestReplacementMastersOnGCPServeTheAPI(t *testing.T) {
	for _, layout := range []sim.Layout{sim.Terraform, sim.ClusterAPI} {
		onGCP(t, gcpsim.Options{Layout: layout}, func(h harness) {
			h.Expect(h.Operators.Rolls()).To(BeZero())
			h.patch(machineSet(), templatePatch, `{"spec":{"providerSpec":{"value":{"machineType":"n2-standard-16"}}}}`)
			h.Expect(h.Operators.Rolls()).To(Equal(3))
			h.Expect(h.phases()).To(Equal(threeRunning))
			h.Expect(h.Cloud.Reach(stranger, "api."+h.domain(), 6443).Reached).To(BeTrue())
		})
	}
}

func TestAMissingPoolStrandsOldAndNewMasters(t *testing.T) {
	onGCP(t, gcpsim.Options{}, func(h harness) {
		console := h.Cloud.(*gcpsim.Cluster).Console()
		h.Expect(console.CloseAsOldOperator()).To(Succeed())
		h.Expect(console.DeleteExternalTarget()).To(Succeed())
		h.delete(h.master(0))
		time.Sleep(time.Hour)
		h.Expect(h.phases()).To(ConsistOf("Deleting", "Provisioning", "Running", "Running"))
	})
}
