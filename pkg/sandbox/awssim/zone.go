package awssim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Record is a Route 53 record set.
type Record struct {
	Name string
	Type string
	// SetIdentifier and Weight make it one of several weighted sets.
	SetIdentifier string
	Weight        int
	// TTL and Values belong to a plain record.
	TTL    int
	Values []string `xml:"ResourceRecords>ResourceRecord>Value"`
	// Alias is zero in a plain record.
	Alias Alias `xml:"AliasTarget"`
}

// Alias is the target of an alias record.
type Alias struct {
	DNSName              string
	HostedZoneID         string `xml:"HostedZoneId"`
	EvaluateTargetHealth bool
}

// Target is the host that an alias or a CNAME leads to, or else the first value.
func (r Record) Target() string {
	if len(r.Values) > 0 {
		return bareHost(r.Values[0])
	}
	return bareHost(r.Alias.DNSName)
}

func (r Record) isAlias() bool { return r.Alias != Alias{} }

func (r Record) normalized() Record {
	r.Name = canonicalName(r.Name)
	if r.isAlias() {
		r.Alias.DNSName = canonicalName(r.Alias.DNSName)
	}
	return r
}

func (r Record) hasValuesOf(other Record) bool {
	return r.TTL == other.TTL && r.Weight == other.Weight && r.Alias == other.Alias && slices.Equal(sorted(r.Values), sorted(other.Values))
}

// recordSets are kept in the order in which Route 53 lists them.
type recordSets []Record

func compareRecords(a, b Record) int {
	if a.Name != b.Name {
		return compareNames(a.Name, b.Name)
	}
	return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.SetIdentifier, b.SetIdentifier))
}

func (s recordSets) search(key Record) (int, bool) {
	return slices.BinarySearchFunc(s, key, compareRecords)
}

func (s recordSets) named(name string) recordSets {
	start, _ := s.search(Record{Name: name})
	end := start
	for end < len(s) && s[end].Name == name {
		end++
	}
	return s[start:end]
}

// covers reports whether the name exists, if only as the parent of another.
func (s recordSets) covers(name string) bool {
	i, _ := s.search(Record{Name: name})
	return i < len(s) && isWithin(s[i].Name, name)
}

func (s *recordSets) put(record Record) {
	record = record.normalized()
	if i, found := s.search(record); found {
		(*s)[i] = record
	} else {
		*s = slices.Insert(*s, i, record)
	}
}

func (s *recordSets) remove(name string, types ...string) {
	name = canonicalName(name)
	*s = slices.DeleteFunc(*s, func(r Record) bool { return r.Name == name && slices.Contains(types, r.Type) })
}

type zone struct {
	id   string
	name string
	// owner is an account id. It is empty for DNS that the customer runs outside AWS.
	owner string
	// vpc is nil in a public zone.
	vpc     *vpc
	tags    map[string]string
	records recordSets
}

// addZone gives ids that sort by age.
func (a *Account) addZone(name, owner string, boundTo *vpc) *zone {
	z := &zone{id: "Z" + strings.ToUpper(a.newID()), name: canonicalName(name), owner: owner, vpc: boundTo}
	z.records = recordSets{
		{Name: z.name, Type: "NS", TTL: 172800, Values: []string{"ns-1.awsdns.invalid."}},
		{Name: z.name, Type: "SOA", TTL: 900, Values: []string{"ns-1.awsdns.invalid. hostmaster.awsdns.invalid. 1 7200 900 1209600 86400"}},
	}
	i, _ := slices.BinarySearchFunc(a.zones, z, compareZones)
	a.zones = slices.Insert(a.zones, i, z)
	return z
}

func compareZones(a, b *zone) int {
	return cmp.Or(compareNames(a.name, b.name), cmp.Compare(a.id, b.id))
}

// lookup finds the sets that answer for a name: its own, or else those of the wildcard below its nearest existing parent.
func (z *zone) lookup(name string) recordSets {
	if z.records.covers(name) {
		return z.records.named(name)
	}
	for name != "" && !z.records.covers(name) {
		_, name, _ = strings.Cut(name, ".")
	}
	return z.records.named("*." + name)
}

func isWithin(name, domain string) bool { return name == domain || strings.HasSuffix(name, "."+domain) }

// compareNames orders canonical names as Route 53 does: "www.example.com." sorts as "com.example.www.".
func compareNames(a, b string) int {
	for a != "" && b != "" {
		i, j := strings.LastIndexByte(a[:len(a)-1], '.')+1, strings.LastIndexByte(b[:len(b)-1], '.')+1
		if order := strings.Compare(a[i:], b[j:]); order != 0 {
			return order
		}
		a, b = a[:i], b[:j]
	}
	return cmp.Compare(len(a), len(b))
}

// canonicalName is in lower case, with a final dot and without octal escapes.
func canonicalName(name string) string {
	var out strings.Builder
	for i := 0; i < len(name); i++ {
		char := name[i]
		if char == '\\' && i+3 < len(name) {
			if code, err := strconv.ParseUint(name[i+1:i+4], 8, 8); err == nil {
				char, i = byte(code), i+3
			}
		}
		out.WriteByte(char)
	}
	return strings.TrimSuffix(strings.ToLower(out.String()), ".") + "."
}

// escaped is a name as Route 53 returns it.
func escaped(name string) string {
	var out strings.Builder
	for _, char := range []byte(name) {
		if strings.IndexByte("abcdefghijklmnopqrstuvwxyz0123456789-_.", char) >= 0 {
			out.WriteByte(char)
		} else {
			fmt.Fprintf(&out, `\%03o`, char)
		}
	}
	return out.String()
}

func bareHost(host string) string {
	return strings.TrimPrefix(strings.TrimSuffix(strings.ToLower(host), "."), "dualstack.")
}
