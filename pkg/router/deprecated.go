package router

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
)

// Patience is WaitTimeout.
//
// Deprecated: use WaitTimeout.
const Patience = WaitTimeout

// SelectorWithin is exposure.SelectorWithin.
//
// Deprecated: use exposure.SelectorWithin.
func SelectorWithin(inner, outer *metav1.LabelSelector) bool {
	return exposure.SelectorWithin(inner, outer)
}

// RangesWithin reports whether one allow-list admits nobody whom another keeps out. An empty list admits everyone.
//
// Deprecated: use exposure.Outside.
func RangesWithin(inner, outer []string) bool {
	if len(inner) == 0 {
		inner = []string{"0.0.0.0/0"}
	}
	return len(outer) == 0 || normalize.Covers(outer, inner)
}
