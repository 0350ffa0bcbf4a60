package awssim

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"
)

type change struct{ submitted time.Time }

type recordChange struct {
	Action string
	Record Record `xml:"ResourceRecordSet"`
}

func (r *request) batch() ([]recordChange, *apiError) {
	var body struct {
		Comment string         `xml:"ChangeBatch>Comment"`
		Changes []recordChange `xml:"ChangeBatch>Changes>Change"`
	}
	switch err := xml.Unmarshal(r.body, &body); {
	case err != nil:
		return nil, badRequest("InvalidInput", "Invalid XML: %v", err)
	case len(body.Comment) > 256:
		return nil, badRequest("InvalidInput", "The comment is longer than 256 characters")
	case len(body.Changes) == 0 || len(body.Changes) > 1000:
		return nil, badRequest("InvalidInput", "A batch must hold between 1 and 1000 changes")
	}
	for _, c := range body.Changes {
		if !slices.Contains([]string{"CREATE", "DELETE", "UPSERT"}, c.Action) {
			return nil, badRequest("InvalidInput", "Invalid action %q", c.Action)
		}
		if plain := len(c.Record.Values) > 0; c.Record.isAlias() == plain || !plain && c.Record.TTL != 0 {
			return nil, badRequest("InvalidInput", "Invalid request: Expected exactly one of [AliasTarget, all of [TTL, and ResourceRecords]] in Change with [Action=%s, Name=%s, Type=%s]",
				c.Action, c.Record.Name, c.Record.Type)
		}
	}
	return body.Changes, nil
}

func changeRecordSets(r *request) ([]node, *apiError) {
	z, failure := r.zone(r.pathID)
	if failure != nil {
		return nil, failure
	}
	changes, failure := r.batch()
	if failure != nil {
		return nil, failure
	}
	draft := *z
	draft.records = slices.Clone(z.records)
	for _, c := range changes {
		if problem := draft.apply(c.Action, c.Record.normalized()); problem != "" {
			return nil, r.account.rejectBatch(problem)
		}
	}
	z.records = draft.records
	id := "C" + strings.ToUpper(r.account.newID())
	r.account.changes[id] = change{submitted: r.now}
	return changeInfo(id, "PENDING", r.now), nil
}

// rejectBatch alternates between the two forms of the error, since a client must read both.
func (a *Account) rejectBatch(problem string) *apiError {
	a.batchErrors++
	if a.batchErrors%2 == 0 {
		return &apiError{status: http.StatusBadRequest, code: "InvalidChangeBatch", message: problem, asList: true}
	}
	return badRequest("InvalidChangeBatch", "[%s]", problem)
}

// apply makes one change, or says why not. Only this text tells the reasons apart.
func (z *zone) apply(action string, record Record) (problem string) {
	i, exists := z.records.search(record)
	set := fmt.Sprintf("resource record set [name='%s', type='%s']", escaped(record.Name), record.Type)
	switch {
	case !isWithin(record.Name, z.name):
		return fmt.Sprintf("RRSet with DNS name %s is not permitted in zone %s", escaped(record.Name), z.name)
	case action == "DELETE" && !exists:
		return "Tried to delete " + set + " but it was not found"
	case action == "DELETE" && !z.records[i].hasValuesOf(record):
		return "Tried to delete " + set + " but the values provided do not match the current values"
	case action == "DELETE":
		z.records = slices.Delete(z.records, i, i+1)
		return ""
	case action == "CREATE" && exists:
		return "Tried to create " + set + " but it already exists"
	}
	if problem = z.clash(record); problem == "" {
		problem = z.badTarget(record)
	}
	if problem == "" {
		z.records.put(record)
	}
	return problem
}

func (z *zone) clash(record Record) (problem string) {
	for _, other := range z.records.named(record.Name) {
		if (other.Type == "CNAME") != (record.Type == "CNAME") {
			return fmt.Sprintf("RRSet of type %s with DNS name %s is not permitted because a conflicting RRSet of type %s with the same DNS name already exists in zone %s",
				record.Type, escaped(record.Name), other.Type, z.name)
		}
		if other.Type == record.Type && (other.SetIdentifier == "") != (record.SetIdentifier == "") {
			return fmt.Sprintf("RRSet with DNS name %s, type %s cannot be created as other RRSets with another routing policy exist with the same name and type",
				escaped(record.Name), record.Type)
		}
	}
	return ""
}

// badTarget checks that an alias names the right hosted zone, but not that its balancer exists.
func (z *zone) badTarget(record Record) (problem string) {
	for _, value := range record.Values {
		if ip, _ := netip.ParseAddr(value); record.Type == "A" && !ip.Is4() || record.Type == "AAAA" && !ip.Is6() {
			return fmt.Sprintf("Invalid Resource Record: '%s' is not a valid address for type %s", value, record.Type)
		}
	}
	if !record.isAlias() {
		return ""
	}
	want := zoneOfBalancerHost(record.Target())
	if isWithin(record.Alias.DNSName, z.name) {
		want = z.id
	} else if record.Type != "A" && record.Type != "AAAA" {
		return fmt.Sprintf("Tried to create an alias that targets %s, type %s, but that target was not found", record.Alias.DNSName, record.Type)
	}
	if want == "" || record.Alias.HostedZoneID != want {
		return fmt.Sprintf("Tried to create an alias that targets %s, type %s in zone %s, but the alias target name does not lie within the target zone",
			record.Alias.DNSName, record.Type, record.Alias.HostedZoneID)
	}
	return ""
}

func zoneOfBalancerHost(host string) string {
	rest, ok := strings.CutSuffix(host, ".amazonaws.com")
	switch labels := strings.Split(rest, "."); {
	case !ok || len(labels) != 3:
		return ""
	case labels[1] == "elb":
		return canonicalZone(labels[2], network)
	case labels[2] == "elb":
		return canonicalZone(labels[1], classic)
	}
	return ""
}

func getChange(r *request) ([]node, *apiError) {
	c, known := r.account.changes[r.pathID]
	if !known {
		return nil, badRequest("NoSuchChange", "Could not find resource with ID: %s", r.pathID).withStatus(http.StatusNotFound)
	}
	if r.now.Sub(c.submitted) < r.account.timings.DNSChange {
		return changeInfo(r.pathID, "PENDING", c.submitted), nil
	}
	return changeInfo(r.pathID, "INSYNC", c.submitted), nil
}

func changeInfo(id, status string, submitted time.Time) []node {
	return []node{element("ChangeInfo", text("Id", "/change/"+id), text("Status", status), timestamp("SubmittedAt", submitted))}
}
