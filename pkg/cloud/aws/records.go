package aws

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// ttl is the installer's, for a record that is not an alias.
const ttl = 10

type recordSet = r53types.ResourceRecordSet

// record is the A, AAAA and CNAME sets of one name.
type record struct {
	provider *provider
	client   *route53.Client
	zoneID   string
	name     string
	sets     []recordSet
	change   string
}

func (p *provider) Lookup(ctx context.Context, zone cloud.Zone, name string) (cloud.Record, error) {
	id, err := p.zoneID(ctx, zone)
	if err != nil {
		return nil, err
	}
	r := &record{provider: p, client: p.dns[zone], zoneID: id, name: name}
	if err := r.read(ctx); err != nil {
		if cloud.Is(err, cloud.NotFound) {
			p.privateZoneID.Store(nil)
		}
		return nil, err
	}
	return r, nil
}

func (r *record) read(ctx context.Context) error {
	// The name is where the listing starts, not a filter. Address types sort early, so one short page holds them.
	page, err := call(ctx, dnsAction+"ListResourceRecordSets", r.client.ListResourceRecordSets,
		&route53.ListResourceRecordSetsInput{HostedZoneId: &r.zoneID, StartRecordName: aws.String(r.name + "."), MaxItems: aws.Int32(10)})
	if err != nil {
		return err
	}
	r.sets = slices.DeleteFunc(page.ResourceRecordSets, func(set recordSet) bool {
		isAddress := set.Type == r53types.RRTypeA || set.Type == r53types.RRTypeAaaa || set.Type == r53types.RRTypeCname
		return !isAddress || strings.Replace(cloud.NormalizeHost(aws.ToString(set.Name)), `\052`, "*", 1) != r.name
	})
	return nil
}

func addressOf(set recordSet) string {
	if set.AliasTarget != nil {
		return strings.TrimPrefix(cloud.NormalizeHost(aws.ToString(set.AliasTarget.DNSName)), "dualstack.")
	}
	values := make([]string, len(set.ResourceRecords))
	for i, value := range set.ResourceRecords {
		values[i] = cloud.NormalizeHost(aws.ToString(value.Value))
	}
	return strings.Join(values, ",")
}

func (r *record) Address() string {
	if len(r.sets) == 0 {
		return ""
	}
	return addressOf(r.sets[0])
}

// setsFor gives the records that lead to a target. GovCloud has CNAMEs, unless an alias is there already.
func (r *record) setsFor(target cloud.Target) []recordSet {
	name := aws.String(r.name + ".")
	plain := recordSet{
		Name:            name,
		Type:            r53types.RRTypeCname,
		TTL:             aws.Int64(ttl),
		ResourceRecords: []r53types.ResourceRecord{{Value: &target.Address}},
	}
	if _, err := netip.ParseAddr(target.Address); err == nil {
		plain.Type = r53types.RRTypeA
		return []recordSet{plain}
	}
	hasAlias := slices.ContainsFunc(r.sets, func(set recordSet) bool { return set.AliasTarget != nil })
	if target.AliasZone == "" || r.provider.inGovCloud() && !hasAlias {
		return []recordSet{plain}
	}
	alias := &r53types.AliasTarget{DNSName: aws.String(target.Address + "."), HostedZoneId: &target.AliasZone}
	sets := []recordSet{{Name: name, Type: r53types.RRTypeA, AliasTarget: alias}}
	if target.DualStack {
		sets = append(sets, recordSet{Name: name, Type: r53types.RRTypeAaaa, AliasTarget: alias})
	}
	return sets
}

func (r *record) LeadsTo(target cloud.Target) bool { return len(r.changesTo(r.setsFor(target))) == 0 }

func (r *record) Point(ctx context.Context, target cloud.Target) error {
	return r.write(ctx, r.setsFor(target))
}

func (r *record) Remove(ctx context.Context) error { return r.write(ctx, nil) }

func (r *record) changesTo(wanted []recordSet) []r53types.Change {
	var changes []r53types.Change
	for _, set := range r.sets {
		if !slices.ContainsFunc(wanted, func(w recordSet) bool { return w.Type == set.Type }) {
			changes = append(changes, r53types.Change{Action: r53types.ChangeActionDelete, ResourceRecordSet: &set})
		}
	}
	for _, set := range wanted {
		if !slices.ContainsFunc(r.sets, func(have recordSet) bool {
			return have.Type == set.Type && addressOf(have) == addressOf(set)
		}) {
			changes = append(changes, r53types.Change{Action: r53types.ChangeActionUpsert, ResourceRecordSet: &set})
		}
	}
	return changes
}

// write sends one batch, which Route 53 applies whole or not at all.
func (r *record) write(ctx context.Context, wanted []recordSet) error {
	if slices.ContainsFunc(r.sets, func(set recordSet) bool { return set.SetIdentifier != nil }) {
		return publish.Refusef("%s has a routing policy, which the server does not manage; replace it with a simple record", r.name)
	}
	changes := r.changesTo(wanted)
	if len(changes) == 0 {
		return nil
	}
	reply, err := call(ctx, dnsAction+"ChangeResourceRecordSets", r.client.ChangeResourceRecordSets,
		&route53.ChangeResourceRecordSetsInput{HostedZoneId: &r.zoneID, ChangeBatch: &r53types.ChangeBatch{Changes: changes}})
	// A deletion that is sent again after a lost reply is refused, although it worked.
	if cloud.HasCode(err, "InvalidChangeBatch") && r.read(ctx) == nil && len(r.changesTo(wanted)) == 0 {
		return nil
	}
	if err == nil {
		r.sets, r.change = wanted, aws.ToString(reply.ChangeInfo.Id)
	}
	return err
}

func (r *record) LastChange() string { return r.change }

func (r *record) Propagated(ctx context.Context, change string) (bool, error) {
	reply, err := call(ctx, dnsAction+"GetChange", r.client.GetChange, &route53.GetChangeInput{Id: &change})
	if cloud.HasCode(err, "NoSuchChange") {
		return true, nil // Route 53 forgets only changes that ended long ago.
	}
	return err == nil && reply.ChangeInfo.Status == r53types.ChangeStatusInsync, err
}
