package gcpsim_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	dns "google.golang.org/api/dns/v1"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/gcpsim"
)

type records = []*dns.ResourceRecordSet

func record(name, kind string, ttl int64, value string) *dns.ResourceRecordSet {
	return &dns.ResourceRecordSet{Name: name, Type: kind, Ttl: ttl, Rrdatas: []string{value}}
}

func (h *harness) apiRecord() *dns.ResourceRecordSet {
	return must(h.dns.ResourceRecordSets.Get(project, publicZone, apiName+".", "A").Do())
}

func (h *harness) change(deletions, additions records) (*dns.Change, error) {
	return h.dns.Changes.Create(project, publicZone, &dns.Change{Deletions: deletions, Additions: additions}).Do()
}

func TestAChangeIsAnAtomicCompareAndSwap(t *testing.T) {
	on(t, slow, func(h *harness) {
		before, old := h.Inventory(), h.apiRecord()
		moved, extra := record(old.Name, "A", 60, "10.0.0.1"), record("extra.example.com.", "A", 30, "192.0.2.1")
		for _, bad := range []struct {
			want                 string
			deletions, additions records
		}{
			{"412 conditionNotMet", records{moved}, nil},
			{"412 conditionNotMet", records{record(old.Name, "A", 30, old.Rrdatas[0])}, records{moved}},
			{"404 notFound", records{old, extra}, nil},
			{"409 alreadyExists", nil, records{extra, moved}},
			{"400 invalid", records{old}, records{record(apiName, "A", 60, "10.0.0.1")}},
			{"400 invalid", nil, records{record("api.example.org.", "A", 60, "10.0.0.1")}},
			{"400 invalid", records{old}, records{record(old.Name, "A", 60, "host.example.com.")}},
			{"400 cnameResourceRecordSetConflict", nil, records{record(old.Name, "CNAME", 60, "host.example.com.")}},
			{"400 required", nil, nil},
		} {
			h.Expect(refusal(h.change(bad.deletions, bad.additions))).To(Equal(bad.want))
			h.Expect(h.Inventory()).To(Equal(before))
		}
		change := must(h.change(records{old}, records{moved}))
		h.Expect(change.Status).To(Equal("pending"))
		h.Expect(h.apiRecord().Rrdatas).To(Equal(moved.Rrdatas))
		h.Expect(h.apiIsPublic()).To(BeFalse())
		time.Sleep(time.Minute)
		h.Expect(h.dns.Changes.Get(project, publicZone, change.Id).Do()).To(HaveField("Status", "done"))
	})
}

func TestRecordsArePagedAndFiltered(t *testing.T) {
	on(t, gcpsim.Options{}, func(h *harness) {
		h.AddClutter(0, 150)
		list := func() *dns.ResourceRecordSetsListCall { return h.dns.ResourceRecordSets.List(project, publicZone) }
		first := must(list().Do())
		h.Expect(first.Rrsets).To(And(HaveLen(100), Not(ContainElement(HaveField("Name", apiName+".")))))
		h.Expect(list().PageToken(first.NextPageToken).Do()).To(And(HaveField("Rrsets", HaveLen(53)), HaveField("NextPageToken", "")))
		h.Expect(must(list().Name(apiName + ".").Type("A").Do()).Rrsets).To(HaveLen(1))
		h.Expect(must(list().Name("absent.example.com.").Do()).Rrsets).To(BeEmpty())
		h.Expect(refusal(list().Type("A").Do())).To(Equal("400 invalid"))
		h.Expect(refusal(h.dns.ResourceRecordSets.Get(project, publicZone, apiName+".", "AAAA").Do())).To(Equal("404 notFound"))
	})
}

func TestAZoneIsFoundOnlyInItsOwnProject(t *testing.T) {
	on(t, gcpsim.Options{PrivateZoneInOtherProject: true}, func(h *harness) {
		const name = "demo-x7k2p-private-zone"
		config := h.Installation().DNS
		h.Expect(config.PublicZone.ID).To(Equal(publicZone))
		h.Expect(config.PrivateZone.ID).To(Equal("projects/" + gcpsim.HostProject + "/managedZones/" + name))
		h.Expect(refusal(h.dns.ManagedZones.Get(project, name).Do())).To(Equal("404 notFound"))
		h.Expect(h.dns.ManagedZones.Get(gcpsim.HostProject, name).Do()).To(And(HaveField("DnsName", "demo.example.com."), HaveField("Visibility", "private")))
	})
}

func TestClusterHostedNamesResolveWithoutCloudDNS(t *testing.T) {
	on(t, gcpsim.Options{ClusterHostedDNS: true}, func(h *harness) {
		h.Expect(h.Installation().DNS).To(And(HaveField("PublicZone", BeNil()), HaveField("PrivateZone", BeNil())))
		h.Expect(refusal(h.dns.ManagedZones.Get(project, publicZone).Do())).To(Equal("404 notFound"))
		h.Expect(h.apiIsPublic()).To(BeTrue())
	})
}
