package awssim_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/awssim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

func (w *world) publicZone() *string { return &w.cloud.Installation().DNS.PublicZone.ID }

func (w *world) alias(action types.ChangeAction, name, balancer string) types.Change {
	b := must(w.describe(balancer))
	return types.Change{Action: action, ResourceRecordSet: &types.ResourceRecordSet{
		Name: &name, Type: "A", AliasTarget: &types.AliasTarget{DNSName: b.DNSName, HostedZoneId: b.CanonicalHostedZoneId},
	}}
}

func (w *world) change(changes ...types.Change) (*route53.ChangeResourceRecordSetsOutput, error) {
	return w.dns.ChangeResourceRecordSets(w.Context(), &route53.ChangeResourceRecordSetsInput{HostedZoneId: w.publicZone(), ChangeBatch: &types.ChangeBatch{Changes: changes}})
}

func (w *world) recordFrom(name string) types.ResourceRecordSet {
	in := &route53.ListResourceRecordSetsInput{HostedZoneId: w.publicZone(), StartRecordName: &name, StartRecordType: "A", MaxItems: aws.Int32(1)}
	return must(w.dns.ListResourceRecordSets(w.Context(), in)).ResourceRecordSets[0]
}

func TestBadBatchChangesNothing(t *testing.T) {
	run(t, awssim.Options{}, func(w *world) {
		wrongZone := w.alias("UPSERT", apiHost, internal)
		wrongZone.ResourceRecordSet.AliasTarget.HostedZoneId = w.publicZone()
		cname := types.Change{Action: "UPSERT", ResourceRecordSet: &types.ResourceRecordSet{
			Name: new(apiHost), Type: "CNAME", TTL: aws.Int64(10), ResourceRecords: []types.ResourceRecord{{Value: new("example.org")}},
		}}
		before, forms := w.cloud.Inventory(), map[bool]bool{}
		for text, bad := range map[string]types.Change{
			"not found":                           w.alias("DELETE", "absent.example.com", external),
			"do not match the current values":     w.alias("DELETE", apiHost, internal),
			"already exists":                      w.alias("CREATE", apiHost, internal),
			"not permitted in zone":               w.alias("UPSERT", "api.notexample.com", internal),
			"does not lie within the target zone": wrongZone,
			"conflicting RRSet":                   cname,
		} {
			_, err := w.change(w.alias("CREATE", "first.example.com", external), bad)
			w.fails(err, "InvalidChangeBatch")
			failure, _ := errors.AsType[*types.InvalidChangeBatch](err)
			w.contains(failure.ErrorMessage()+strings.Join(failure.Messages, ""), text)
			forms[len(failure.Messages) > 0] = true
		}
		w.equal(len(forms), 2)
		w.equal(w.cloud.Inventory(), before)

		withTTL := w.alias("UPSERT", apiHost, internal)
		withTTL.ResourceRecordSet.TTL = aws.Int64(60)
		w.fails(errOf(w.change(withTTL)), "InvalidInput")
	})
}

func TestSwapIsListedAtOnceAndInSyncLater(t *testing.T) {
	run(t, awssim.Options{}, func(w *world) {
		w.inject("ChangeResourceRecordSets", sim.Lag)
		listed := w.recordFrom(apiHost)
		info := must(w.change(types.Change{Action: "DELETE", ResourceRecordSet: &listed}, w.alias("CREATE", apiHost, internal))).ChangeInfo
		w.equal(*w.recordFrom(apiHost).AliasTarget.DNSName, *must(w.describe(internal)).DNSName+".")
		w.blocked(internet, apiHost, 6443, "is internal")

		w.equal(must(w.dns.GetChange(w.Context(), &route53.GetChangeInput{Id: info.Id})).ChangeInfo.Status, types.ChangeStatusPending)
		time.Sleep(time.Minute)
		w.equal(must(w.dns.GetChange(w.Context(), &route53.GetChangeInput{Id: info.Id})).ChangeInfo.Status, types.ChangeStatusInsync)
		w.fails(errOf(w.dns.GetChange(w.Context(), &route53.GetChangeInput{Id: new("C0")})), "NoSuchChange")
	})
}

func TestRecordListingIsACursorOverNormalisedNames(t *testing.T) {
	run(t, awssim.Options{}, func(w *world) {
		must(w.change(w.alias("CREATE", "*.Apps.demo.example.com", external)))
		w.equal(*w.recordFrom("aaa.demo.example.com").Name, apiHost+".")
		w.equal(*w.recordFrom("*.apps.demo.example.com").Name, `\052.apps.demo.example.com.`)
		must(w.change(w.alias("DELETE", `\052.apps.demo.example.com.`, external)))

		w.cloud.AddClutter(0, 310)
		var sizes []int
		for pages := route53.NewListResourceRecordSetsPaginator(w.dns, &route53.ListResourceRecordSetsInput{HostedZoneId: w.publicZone()}); pages.HasMorePages(); {
			sizes = append(sizes, len(must(pages.NextPage(w.Context())).ResourceRecordSets))
		}
		w.equal(sizes, []int{300, 13})
		w.fails(errOf(w.dns.ListResourceRecordSets(w.Context(), &route53.ListResourceRecordSetsInput{HostedZoneId: w.publicZone(), StartRecordType: "A"})), "InvalidInput")
		w.fails(errOf(w.dns.ListResourceRecordSets(w.Context(), &route53.ListResourceRecordSetsInput{HostedZoneId: new("Z0")})), "NoSuchHostedZone")
	})
}

func TestZonesThatShareANameListTheWrongOneFirst(t *testing.T) {
	run(t, awssim.Options{NamesakePrivateZone: true}, func(w *world) {
		first := must(w.dns.ListHostedZonesByName(w.Context(), &route53.ListHostedZonesByNameInput{DNSName: new("example.com"), MaxItems: aws.Int32(3)}))
		w.equal(first.HostedZones[0].Config.PrivateZone, true)
		w.equal(*first.HostedZones[1].Id, "/hostedzone/"+*w.publicZone())
		w.equal(*first.HostedZones[2].Name, "demo.example.com.")

		rest := must(w.dns.ListHostedZonesByName(w.Context(), &route53.ListHostedZonesByNameInput{DNSName: first.NextDNSName, HostedZoneId: first.NextHostedZoneId}))
		w.equal(len(rest.HostedZones), 1)
		w.equal(must(w.dns.GetHostedZone(w.Context(), &route53.GetHostedZoneInput{Id: rest.HostedZones[0].Id})).VPCs[0].VPCId, must(w.describe(internal)).VpcId)
		one := must(w.dns.ListTagsForResource(w.Context(), &route53.ListTagsForResourceInput{ResourceType: "hostedzone", ResourceId: first.NextHostedZoneId}))
		many := must(w.dns.ListTagsForResources(w.Context(), &route53.ListTagsForResourcesInput{ResourceType: "hostedzone", ResourceIds: []string{*first.NextHostedZoneId}}))
		w.equal(*one.ResourceTagSet.Tags[0].Value, internal)
		w.equal(*many.ResourceTagSets[0].Tags[0].Value, internal)
	})
}
