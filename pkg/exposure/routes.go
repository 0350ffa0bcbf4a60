package exposure

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// Routes is what a router may serve.
type Routes struct {
	Controller v1alpha1.Controller
	// Selector is nil for every Route.
	Selector *metav1.LabelSelector
}

func widerRoutes(baseline, goal Routes) []string {
	switch {
	case baseline.Controller != goal.Controller:
		return []string{"another controller would serve other applications"}
	case !SelectorWithin(goal.Selector, baseline.Selector):
		return []string{"its route selector may match more Routes"}
	}
	return nil
}

func intersectSelectors(a, b *metav1.LabelSelector) *metav1.LabelSelector {
	switch {
	case SelectorWithin(a, b):
		return a
	case SelectorWithin(b, a):
		return b
	}
	return &metav1.LabelSelector{MatchExpressions: slices.Concat(requirements(a), requirements(b))}
}

// SelectorWithin reports whether one selector surely admits no Route that another keeps out.
func SelectorWithin(inner, outer *metav1.LabelSelector) bool {
	required := requirements(inner)
	for _, needed := range requirements(outer) {
		if !slices.ContainsFunc(required, func(one metav1.LabelSelectorRequirement) bool { return implies(one, needed) }) {
			return false
		}
	}
	return true
}

func requirements(selector *metav1.LabelSelector) []metav1.LabelSelectorRequirement {
	if selector == nil {
		return nil
	}
	all := slices.Clone(selector.MatchExpressions)
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		values := []string{selector.MatchLabels[key]}
		all = append(all, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: values})
	}
	return all
}

func implies(a, b metav1.LabelSelectorRequirement) bool {
	if a.Key != b.Key {
		return false
	}
	shared := func(value string) bool { return slices.Contains(b.Values, value) }
	type pair [2]metav1.LabelSelectorOperator
	switch (pair{a.Operator, b.Operator}) {
	case pair{metav1.LabelSelectorOpIn, metav1.LabelSelectorOpIn}:
		return subset(a.Values, b.Values)
	case pair{metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn}:
		return !slices.ContainsFunc(a.Values, shared)
	case pair{metav1.LabelSelectorOpNotIn, metav1.LabelSelectorOpNotIn}:
		return subset(b.Values, a.Values)
	case pair{metav1.LabelSelectorOpIn, metav1.LabelSelectorOpExists},
		pair{metav1.LabelSelectorOpDoesNotExist, metav1.LabelSelectorOpNotIn}:
		return true
	}
	return a.Operator == b.Operator
}

func subset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(value string) bool { return !slices.Contains(all, value) })
}
