package normalize

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
)

var (
	errNotCIDR = errors.New("must be an address range such as 192.0.2.0/24, or a single address")
	errMapped  = errors.New("must be written as a plain IPv4 range, without the ::ffff: prefix")
)

// CIDR parses a range or a bare address, and clears the bits beyond the prefix.
func CIDR(raw string) (netip.Prefix, error) {
	prefix, err := unmasked(raw)
	return prefix.Masked(), err
}

// HasHostBits reports whether raw is a valid range with bits set beyond its prefix, as in 192.0.2.17/24.
func HasHostBits(raw string) bool {
	prefix, err := unmasked(raw)
	return err == nil && prefix != prefix.Masked()
}

func unmasked(raw string) (netip.Prefix, error) {
	text := strings.TrimSpace(raw)
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		address, err := netip.ParseAddr(text)
		if err != nil || address.Zone() != "" {
			return netip.Prefix{}, errNotCIDR
		}
		prefix = netip.PrefixFrom(address, address.BitLen())
	}
	if prefix.Addr().Is4In6() {
		return netip.Prefix{}, errMapped
	}
	return prefix, nil
}

// CIDRs normalises a list of ranges. It keeps their order, and drops repeats and invalid entries.
func CIDRs(raw []string) []string {
	var ranges []string
	for _, prefix := range prefixes(raw) {
		ranges = append(ranges, prefix.String())
	}
	return ranges
}

func prefixes(raw []string) []netip.Prefix {
	var parsed []netip.Prefix
	seen := map[netip.Prefix]bool{}
	for _, entry := range raw {
		if prefix, err := CIDR(entry); err == nil && !seen[prefix] {
			seen[prefix] = true
			parsed = append(parsed, prefix)
		}
	}
	return parsed
}

// Covers reports whether every address of inner is in the union of outer.
// An empty list holds no address here, although a Service reads it as "everyone".
func Covers(outer, inner []string) bool {
	union := prefixes(outer)
	slices.SortFunc(union, func(a, b netip.Prefix) int { return a.Addr().Compare(b.Addr()) })
	for _, prefix := range prefixes(inner) {
		if !covered(prefix, union) {
			return false
		}
	}
	return true
}

// covered walks the sorted union from the prefix's first address, and looks for a gap.
func covered(prefix netip.Prefix, union []netip.Prefix) bool {
	next := prefix.Addr()
	for _, piece := range union {
		if piece.Contains(next) {
			if next = lastAddress(piece).Next(); !prefix.Contains(next) {
				return true
			}
		}
	}
	return false
}

func lastAddress(prefix netip.Prefix) netip.Addr {
	bytes := prefix.Addr().AsSlice()
	for bit := prefix.Bits(); bit < len(bytes)*8; bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	return last
}
