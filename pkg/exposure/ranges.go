package exposure

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
)

// Nobody is a range that no packet comes from. It stands for an empty list, which a Service reads as everyone.
const Nobody = "255.255.255.255/32"

// FromAllowList gives the Ranges of an allow-list as a Service reads it.
func FromAllowList(list []string) []string {
	if len(list) == 0 {
		return []string{"0.0.0.0/0", "::/0"}
	}
	return slices.DeleteFunc(normalize.CIDRs(list), func(cidr string) bool { return cidr == Nobody })
}

// ToAllowList reverses FromAllowList.
func ToAllowList(ranges []string) []string {
	if len(ranges) == 0 {
		return []string{Nobody}
	}
	return ranges
}

// Outside lists the ranges that a list does not wholly cover.
func Outside(ranges, list []string) []string {
	if normalize.Covers(list, ranges) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(ranges), func(cidr string) bool { return normalize.Covers(list, []string{cidr}) })
}

// IntersectRanges is what both lists admit. It relies on two ranges being either apart or one inside the other.
func IntersectRanges(a, b []string) []string {
	outside := Outside(a, b)
	both := slices.DeleteFunc(slices.Clone(a), func(cidr string) bool { return slices.Contains(outside, cidr) })
	for _, cidr := range b {
		if normalize.Covers(outside, []string{cidr}) && !slices.Contains(both, cidr) {
			both = append(both, cidr)
		}
	}
	return both
}

// Brief keeps the end of a long list, where additions usually are.
func Brief(ranges []string) string {
	const most = 5
	if extra := len(ranges) - most; extra > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(ranges[extra:], ", "), extra)
	}
	return strings.Join(ranges, ", ")
}
