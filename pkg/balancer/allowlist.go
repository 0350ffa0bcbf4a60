package balancer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// privateRanges are let in by rules for the nodes and for health checks. Nobody on the internet sends from them.
var privateRanges = []string{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7"}

// AllowList is whom the cloud lets in to a balancer.
type AllowList struct {
	sources cloud.Sources
	// forbidden is why the rules could not be read.
	forbidden error
}

// NewAllowList takes the result of a read. It does not fail for lack of a permission.
func NewAllowList(sources cloud.Sources, err error) (AllowList, error) {
	if Forbidden(err) {
		return AllowList{forbidden: err}, nil
	}
	return AllowList{sources: sources}, err
}

// Known reports whether the rules were read.
func (l AllowList) Known() bool { return l.forbidden == nil }

// Listed is the ranges in the rules that follow the Service, on any port.
func (l AllowList) Listed() []string {
	return normalize.CIDRs(slices.Sorted(slices.Values(slices.Concat(l.sources.Listed...))))
}

// Follows reports whether the rules that follow the Service admit exactly its list, on every port.
func (l AllowList) Follows(ranges []string) bool {
	return !slices.ContainsFunc(l.sources.Listed, func(listed []string) bool {
		// A dual-stack balancer with no list has a rule for each family.
		return !normalize.Covers(listed, orEveryone(ranges)) || len(ranges) > 0 && len(outside(listed, ranges)) > 0
	})
}

func (l AllowList) admitted() []string {
	return slices.Concat(l.Listed(), slices.Concat(slices.Collect(maps.Values(l.sources.Others))...))
}

// AdmitsAny reports whether someone on the list can get in, as far as is known.
func (l AllowList) AdmitsAny(ranges []string) bool {
	admitted := l.admitted()
	return !l.Known() || slices.ContainsFunc(orEveryone(ranges), func(cidr string) bool {
		return normalize.Covers(admitted, []string{cidr})
	})
}

// Narrow is the part of a Service's list that can get in, as far as is known.
func (l AllowList) Narrow(ranges []string) []string {
	if !l.Known() || len(l.Listed()) == 0 || normalize.Covers(l.admitted(), orEveryone(ranges)) {
		return ranges
	}
	return exposure.ToAllowList(exposure.IntersectRanges(orEveryone(ranges), l.Listed()))
}

// Report says in a report whether its Ranges are in force.
func (l AllowList) Report(report *publish.Report) {
	if len(report.Ranges) == 0 {
		return
	}
	report.AllowListEnforced = metav1.ConditionTrue
	if !l.Known() {
		report.AllowListEnforced = metav1.ConditionUnknown
		report.AllowListMessage = NotConfirmed("the allow-list", l.forbidden)
		report.Unconfirmed = append(report.Unconfirmed, report.AllowListMessage)
	} else if leaks := l.leaks(report.Ranges); len(leaks) > 0 {
		report.AllowListEnforced, report.AllowListMessage = metav1.ConditionFalse, strings.Join(leaks, ", and ")
	}
}

// leaks says who gets in without being listed.
func (l AllowList) leaks(ranges []string) []string {
	var leaks []string
	if stale := outside(slices.Concat(l.sources.Listed...), ranges); len(stale) > 0 {
		leaks = append(leaks, "the cloud still lets in "+exposure.Brief(stale))
	}
	for _, rule := range slices.Sorted(maps.Keys(l.sources.Others)) {
		if extra := outside(l.sources.Others[rule], slices.Concat(ranges, privateRanges)); len(extra) > 0 {
			leaks = append(leaks, fmt.Sprintf("%s lets in %s", rule, exposure.Brief(extra)))
		}
	}
	return leaks
}

// outside lists the sources that a list does not cover. One that is no range, such as a prefix list, may be anyone.
func outside(sources, list []string) []string {
	extra := slices.DeleteFunc(slices.Clone(sources), func(source string) bool {
		_, err := normalize.CIDR(source)
		return err == nil && normalize.Covers(list, []string{source})
	})
	slices.Sort(extra)
	return slices.Compact(extra)
}
