package awssim

import (
	"encoding/xml"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
)

const route53Prefix = "/2013-04-01/"

var route53API = api{Route53, "route53", map[string]operation{
	"ChangeResourceRecordSets": changeRecordSets,
	"GetChange":                getChange,
	"GetHostedZone":            getHostedZone,
	"ListHostedZonesByName":    listZonesByName,
	"ListResourceRecordSets":   listRecordSets,
	"ListTagsForResource":      listZoneTags,
	"ListTagsForResources":     listTagsOfZones,
}}

var route53Routes = []struct{ pattern, action string }{
	{"POST hostedzone/{id}/rrset", "ChangeResourceRecordSets"},
	{"GET hostedzone/{id}/rrset", "ListResourceRecordSets"},
	{"GET hostedzone/{id}", "GetHostedZone"},
	{"GET hostedzonesbyname", "ListHostedZonesByName"},
	{"GET change/{id}", "GetChange"},
	{"GET tags/hostedzone/{id}", "ListTagsForResource"},
	{"POST tags/hostedzone", "ListTagsForResources"},
}

func (r *request) routeRoute53(method, path string) {
	r.api = route53API
	line := method + " " + strings.TrimSuffix(path, "/")
	for _, route := range route53Routes {
		head, tail, hasID := strings.Cut(route.pattern, "{id}")
		rest, headMatches := strings.CutPrefix(line, head)
		id, tailMatches := strings.CutSuffix(rest, tail)
		if headMatches && tailMatches && hasID == (id != "") && !strings.Contains(id, "/") {
			r.action, r.pathID = route.action, id
			r.resource = r.route53Resource()
			return
		}
	}
}

// route53Resource is "<record> in <zone>", or as much of that as the request has.
func (r *request) route53Resource() string {
	a := r.account
	a.mu.Lock()
	defer a.mu.Unlock()
	z := a.zoneByID(r.pathID)
	if z == nil {
		return r.Get("dnsname")
	}
	name := r.Get("name")
	if changes, failure := r.batch(); failure == nil {
		name = changes[0].Record.Name
	}
	if name == "" {
		return z.label()
	}
	return bareHost(canonicalName(name)) + " in " + z.label()
}

func (a *Account) zoneByID(id string) *zone {
	return find(a.zones, func(z *zone) bool { return z.id == id && z.owner != "" })
}

func (r *request) zone(id string) (*zone, *apiError) {
	z := r.account.zoneByID(id)
	if z == nil {
		return nil, badRequest("NoSuchHostedZone", "No hosted zone found with ID: %s", id).withStatus(http.StatusNotFound)
	}
	if z.owner != r.caller.owner {
		return nil, forbidden("AccessDenied", fmt.Sprintf("User: %s is not authorized to access this resource", r.caller.arn))
	}
	return z, nil
}

func (r *request) maxItems(limit int) (int, *apiError) {
	size, ok := r.within("maxitems", limit, 1, math.MaxInt32)
	if !ok {
		return 0, badRequest("InvalidInput", "maxitems must be a positive number")
	}
	return r.account.capPage(min(size, limit)), nil
}

func listRecordSets(r *request) ([]node, *apiError) {
	z, failure := r.zone(r.pathID)
	if failure != nil {
		return nil, failure
	}
	size, failure := r.maxItems(300)
	if failure != nil {
		return nil, failure
	}
	rest := z.records
	if r.Has("name") {
		start, _ := rest.search(Record{Name: canonicalName(r.Get("name")), Type: r.Get("type"), SetIdentifier: r.Get("identifier")})
		rest = rest[start:]
	} else if r.Has("type") {
		return nil, badRequest("InvalidInput", "The input is not valid: a record type needs a record name")
	}
	result := []node{
		list("ResourceRecordSets", "ResourceRecordSet", rest[:min(size, len(rest))], Record.fields),
		boolean("IsTruncated", len(rest) > size), number("MaxItems", size),
	}
	if len(rest) > size {
		next := rest[size]
		result = append(result, text("NextRecordName", escaped(next.Name)), text("NextRecordType", next.Type), optional("NextRecordIdentifier", next.SetIdentifier))
	}
	return result, nil
}

func (r Record) fields() []node {
	fields := []node{
		text("Name", escaped(r.Name)), text("Type", r.Type),
		optional("SetIdentifier", r.SetIdentifier), when(r.SetIdentifier != "", number("Weight", r.Weight)),
	}
	if r.isAlias() {
		return append(fields, element("AliasTarget", text("HostedZoneId", r.Alias.HostedZoneID),
			text("DNSName", r.Alias.DNSName), boolean("EvaluateTargetHealth", r.Alias.EvaluateTargetHealth)))
	}
	return append(fields, number("TTL", r.TTL),
		list("ResourceRecords", "ResourceRecord", r.Values, func(value string) []node { return []node{text("Value", value)} }))
}

func listZonesByName(r *request) ([]node, *apiError) {
	size, failure := r.maxItems(100)
	if failure != nil {
		return nil, failure
	}
	rest := filter(r.account.zones, func(z *zone) bool { return z.owner == r.caller.owner })
	if r.Has("dnsname") {
		start, _ := slices.BinarySearchFunc(rest, &zone{name: canonicalName(r.Get("dnsname")), id: r.Get("hostedzoneid")}, compareZones)
		rest = rest[start:]
	} else if r.Has("hostedzoneid") {
		return nil, badRequest("InvalidInput", "The input is not valid: a hosted zone id needs a DNS name")
	}
	result := []node{
		list("HostedZones", "HostedZone", rest[:min(size, len(rest))], (*zone).fields),
		optional("DNSName", r.Get("dnsname")), boolean("IsTruncated", len(rest) > size), number("MaxItems", size),
	}
	if len(rest) > size {
		result = append(result, text("NextDNSName", rest[size].name), text("NextHostedZoneId", rest[size].id))
	}
	return result, nil
}

func (z *zone) fields() []node {
	return []node{
		text("Id", "/hostedzone/"+z.id), text("Name", z.name), text("CallerReference", "created-"+z.id),
		element("Config", boolean("PrivateZone", z.vpc != nil)), number("ResourceRecordSetCount", len(z.records)),
	}
}

func getHostedZone(r *request) ([]node, *apiError) {
	z, failure := r.zone(r.pathID)
	if failure != nil {
		return nil, failure
	}
	detail := element("DelegationSet", texts("NameServers", "NameServer", []string{"ns-1.awsdns.invalid"}))
	if z.vpc != nil {
		detail = element("VPCs", element("VPC", text("VPCRegion", z.vpc.region), text("VPCId", z.vpc.id)))
	}
	return []node{element("HostedZone", z.fields()...), detail}, nil
}

func (z *zone) tagFields() []node {
	return []node{text("ResourceType", "hostedzone"), text("ResourceId", z.id), pairs("Tags", "Tag", "Key", "Value", z.tags)}
}

func listZoneTags(r *request) ([]node, *apiError) {
	z, failure := r.zone(r.pathID)
	if failure != nil {
		return nil, failure
	}
	return []node{element("ResourceTagSet", z.tagFields()...)}, nil
}

func listTagsOfZones(r *request) ([]node, *apiError) {
	var body struct {
		IDs []string `xml:"ResourceIds>ResourceId"`
	}
	if err := xml.Unmarshal(r.body, &body); err != nil || len(body.IDs) == 0 || len(body.IDs) > 10 {
		return nil, badRequest("InvalidInput", "ResourceIds must hold between 1 and 10 ids")
	}
	zones, failure := lookUpAll(body.IDs, r.zone)
	if failure != nil {
		return nil, failure
	}
	return []node{list("ResourceTagSets", "ResourceTagSet", zones, (*zone).tagFields)}, nil
}
