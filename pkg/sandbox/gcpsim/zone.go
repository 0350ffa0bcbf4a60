package gcpsim

import (
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// Zone picks one of the cluster's managed zones, by its visibility.
type Zone string

// The cluster's zones.
const (
	PublicZone  Zone = "public"
	PrivateZone Zone = "private"
)

// Record is a record set.
type Record struct {
	Name   string   `json:"name"`
	Type   string   `json:"type"`
	TTL    int      `json:"ttl"`
	Values []string `json:"rrdatas"`
}

type recordKey struct{ name, kind string }

func (r Record) key() recordKey { return recordKey{strings.ToLower(r.Name), r.Type} }

func (k recordKey) String() string { return k.name + " (" + k.kind + ")" }

func (r Record) matches(other Record) bool {
	return r.TTL == other.TTL && slices.Equal(slices.Sorted(slices.Values(r.Values)), slices.Sorted(slices.Values(other.Values)))
}

type zone struct {
	ID         uint64 `json:"id,string"`
	Name       string `json:"name"`
	DNSName    string `json:"dnsName"`
	Visibility Zone   `json:"visibility"`

	project string
	records map[recordKey]Record
	changes []change
}

func (c *Cluster) newZone(project, name, domain string, visibility Zone) *zone {
	z := &zone{ID: c.newID(), Name: name, DNSName: canonicalName(domain), Visibility: visibility, project: project, records: map[recordKey]Record{}}
	for kind, value := range map[string]string{"NS": "ns.invalid.", "SOA": "ns.invalid. hostmaster.invalid. 1 21600 3600 259200 300"} {
		z.records[recordKey{z.DNSName, kind}] = Record{Name: z.DNSName, Type: kind, TTL: 21600, Values: []string{value}}
	}
	return z
}

func (c *Cluster) zones() []*zone {
	if c.publicZone == nil {
		return []*zone{c.privateZone}
	}
	return []*zone{c.publicZone, c.privateZone}
}

// managedZone finds a zone that Cloud DNS holds. With cluster-hosted DNS the zones are somebody else's.
func (c *Cluster) managedZone(path string) *zone {
	for _, z := range c.zones() {
		if z.path() == path && !c.options.ClusterHostedDNS {
			return z
		}
	}
	return nil
}

func zonePath(project, name string) string { return "projects/" + project + "/managedZones/" + name }

func (z *zone) path() string { return zonePath(z.project, z.Name) }

func canonicalName(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) + "." }

func (z *zone) covers(name string) bool {
	return name == z.DNSName || strings.HasSuffix(name, "."+z.DNSName)
}

// answer finds the A or CNAME record of a name, or of the nearest wildcard above it.
func (z *zone) answer(name string) (Record, bool) {
	for candidate, parent := name, name; z != nil && z.covers(parent); candidate = "*." + parent {
		for _, kind := range []string{"A", "CNAME"} {
			if record, found := z.records[recordKey{candidate, kind}]; found {
				return record, true
			}
		}
		_, parent, _ = strings.Cut(parent, ".")
	}
	return Record{}, false
}

func (z *zone) point(name, ip string) {
	record := Record{Name: canonicalName(name), Type: "A", TTL: installerTTL, Values: []string{ip}}
	z.records[record.key()] = record
}

func (z *zone) removeAddresses(name string) {
	for _, kind := range []string{"A", "AAAA", "CNAME"} {
		delete(z.records, recordKey{canonicalName(name), kind})
	}
}

func (z *zone) upsert(record Record) error {
	record.Name, record.Values = canonicalName(record.Name), slices.Clone(record.Values)
	var deletions []Record
	if old, exists := z.records[record.key()]; exists {
		deletions = append(deletions, old)
	}
	if failure := z.apply(deletions, []Record{record}); failure != nil {
		return fmt.Errorf("setting %s: %s", record.Name, failure.message)
	}
	return nil
}

// apply makes the whole change or none of it. A deletion must equal what is there, TTL included.
func (z *zone) apply(deletions, additions []Record) *apiError {
	records := maps.Clone(z.records)
	for i, record := range deletions {
		field := fmt.Sprintf("entity.change.deletions[%d]", i)
		current, exists := records[record.key()]
		if !exists {
			return dnsNotFound(field, record.key().String())
		}
		if !current.matches(record) {
			return newError(http.StatusPreconditionFailed, "conditionNotMet", "Precondition not met for '%s'", field)
		}
		delete(records, record.key())
	}
	for i, record := range additions {
		if failure := z.checkAddition(records, record, fmt.Sprintf("entity.change.additions[%d]", i)); failure != nil {
			return failure
		}
		record.Name = record.key().name
		records[record.key()] = record
	}
	z.records = records
	return nil
}

func (z *zone) checkAddition(records map[recordKey]Record, record Record, field string) *apiError {
	key := record.key()
	if !z.covers(key.name) {
		return invalid(field+".name", record.Name, "A name ends in a dot and lies within "+z.DNSName)
	}
	if record.TTL < 0 || len(record.Values) == 0 || slices.ContainsFunc(record.Values, func(value string) bool { return !fitsType(value, record.Type) }) {
		return invalid(field+".rrdata", strings.Join(record.Values, " "), "The TTL or data does not suit the type "+record.Type)
	}
	if _, exists := records[key]; exists {
		return newError(http.StatusConflict, "alreadyExists", "The resource '%s' named '%s' already exists", field, key)
	}
	for other := range records {
		if other.name == key.name && (other.kind == "CNAME" || key.kind == "CNAME") {
			return newError(http.StatusBadRequest, "cnameResourceRecordSetConflict", "The name '%s' may have one CNAME or records of other types, but not both", key.name)
		}
	}
	return nil
}

func fitsType(value, recordType string) bool {
	ip, _ := netip.ParseAddr(value) // The zero address is of neither family.
	switch recordType {
	case "A":
		return ip.Is4()
	case "AAAA":
		return ip.Is6()
	case "CNAME":
		return strings.HasSuffix(value, ".")
	}
	return slices.Contains([]string{"TXT", "NS", "SOA", "MX", "SRV", "CAA", "PTR"}, recordType)
}
