package gcpsim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

type portRange struct{ from, to int32 }

// parsePorts reads "6443" or "80-443".
func parsePorts(text string) (portRange, bool) {
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	from, fromErr := strconv.ParseUint(first, 10, 16)
	to, toErr := strconv.ParseUint(last, 10, 16)
	return portRange{int32(from), int32(to)}, fromErr == nil && toErr == nil && 0 < from && from <= to
}

func (p portRange) String() string { return fmt.Sprintf("%d-%d", p.from, p.to) }

func (p portRange) first() string { return strconv.Itoa(int(p.from)) }

func (p portRange) overlaps(other portRange) bool { return p.from <= other.to && other.from <= p.to }

func (rule *forwardingRule) portRanges() (ranges []portRange) {
	for _, text := range append([]string{rule.PortRange}, rule.Ports...) {
		if ports, ok := parsePorts(text); ok {
			ranges = append(ranges, ports)
		}
	}
	return ranges
}

func (rule *forwardingRule) forwards(ports portRange) bool {
	return slices.ContainsFunc(rule.portRanges(), ports.overlaps)
}
