package gcpsim

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// dnsPageSize is the server's choice, whatever the client asks for above it.
const dnsPageSize = 100

var dnsPath = regexp.MustCompile(`^/dns/v1/(projects/[^/]+/managedZones/([^/]+))(?:/(rrsets|changes)(?:/(.+))?)?$`)

type dnsMethod struct {
	name, permission string
	run              func(r *request, z *zone, item string) (any, *apiError)
}

// dnsMethods are keyed by HTTP method, collection, and whether an item follows.
var dnsMethods = map[string]dnsMethod{
	"GET ":         {"managedZones.get", "dns.managedZones.get", getZone},
	"GET rrsets":   {"resourceRecordSets.list", "dns.resourceRecordSets.list", listRecords},
	"GET rrsets/":  {"resourceRecordSets.get", "dns.resourceRecordSets.get", getRecord},
	"POST changes": {"changes.create", "dns.changes.create", createChange},
	"GET changes/": {"changes.get", "dns.changes.get", getChange},
}

func (r *request) routeDNS() {
	match := dnsPath.FindStringSubmatch(r.URL.Path)
	if match == nil {
		return
	}
	path, name, collection, item := match[1], match[2], match[3], match[4]
	if item != "" {
		collection += "/"
	}
	method, known := dnsMethods[r.Method+" "+collection]
	if !known {
		return
	}
	r.call.Service, r.call.Operation, r.call.Resource, r.call.Write = DNS, method.name, name, r.Method == http.MethodPost
	r.permission, r.subject = method.permission, path
	r.handle = func() (any, *apiError) {
		if z := r.cluster.managedZone(path); z != nil {
			return method.run(r, z, item)
		}
		return nil, dnsNotFound("parameters.managedZone", name)
	}
}

func dnsNotFound(field, name string) *apiError {
	return newError(http.StatusNotFound, "notFound", "The '%s' resource named '%s' does not exist.", field, name)
}

func getZone(_ *request, z *zone, _ string) (any, *apiError) { return z, nil }

func getRecord(_ *request, z *zone, item string) (any, *apiError) {
	name, kind, _ := strings.Cut(item, "/")
	if record, exists := z.records[recordKey{strings.ToLower(name), kind}]; exists {
		return record, nil
	}
	return nil, dnsNotFound("parameters.name", name)
}

func listRecords(r *request, z *zone, _ string) (any, *apiError) {
	name, kind := strings.ToLower(r.query.Get("name")), r.query.Get("type")
	if name == "" && kind != "" || name != "" && !strings.HasSuffix(name, ".") {
		return nil, invalid("parameters.name", name, "A name ends in a dot, and a type needs a name")
	}
	records := slices.DeleteFunc(slices.Collect(maps.Values(z.records)), func(record Record) bool {
		return record.Name != cmp.Or(name, record.Name) || record.Type != cmp.Or(kind, record.Type)
	})
	records, next, failure := pageOf(r, records, dnsPageSize, func(record Record) string { return record.key().String() })
	return struct {
		Records []Record `json:"rrsets"`
		Next    string   `json:"nextPageToken,omitempty"`
	}{records, next}, failure
}

type change struct {
	ID        string    `json:"id"`
	Status    string    `json:"status"`
	StartTime time.Time `json:"startTime"`
	Additions []Record  `json:"additions,omitempty"`
	Deletions []Record  `json:"deletions,omitempty"`
}

func createChange(r *request, z *zone, _ string) (any, *apiError) {
	var asked change
	if failure := r.decode(&asked); failure != nil {
		return nil, failure
	}
	if len(asked.Additions)+len(asked.Deletions) == 0 {
		return nil, newError(http.StatusBadRequest, "required", "The 'entity.change' parameter is required but was missing.")
	}
	for _, verb := range asked.verbs() {
		if failure := r.authorize("dns.resourceRecordSets."+verb, z.path()); failure != nil {
			return nil, failure
		}
	}
	if failure := z.apply(asked.Deletions, asked.Additions); failure != nil {
		return nil, failure
	}
	asked.ID, asked.StartTime = strconv.Itoa(len(z.changes)+1), r.cluster.now
	z.changes = append(z.changes, asked)
	return getChange(r, z, asked.ID)
}

// verbs says what the change does to each record set: one that is both deleted and added is updated.
func (c change) verbs() []string {
	verbs := map[recordKey]string{}
	for _, record := range c.Deletions {
		verbs[record.key()] = "delete"
	}
	for _, record := range c.Additions {
		if verbs[record.key()] == "" {
			verbs[record.key()] = "create"
		} else {
			verbs[record.key()] = "update"
		}
	}
	return slices.Sorted(maps.Values(verbs))
}

func getChange(r *request, z *zone, id string) (any, *apiError) {
	i := slices.IndexFunc(z.changes, func(c change) bool { return c.ID == id })
	if i < 0 {
		return nil, dnsNotFound("parameters.changeId", id)
	}
	found := z.changes[i]
	if found.Status = "done"; r.cluster.now.Sub(found.StartTime) < r.cluster.options.Timings.DNSChange {
		found.Status = "pending"
	}
	return found, nil
}
