package review

import (
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

func scopeOf(listening v1alpha1.Listening) v1alpha1.EntranceScope {
	switch listening {
	case v1alpha1.Internal:
		return v1alpha1.ScopePrivate
	case v1alpha1.External:
		return v1alpha1.ScopePublic
	}
	return v1alpha1.ScopeUnknown
}

var openness = map[v1alpha1.EntranceScope]int{
	v1alpha1.ScopeAbsent: 1, v1alpha1.ScopePrivate: 2, v1alpha1.ScopeUnknown: 3, v1alpha1.ScopePublic: 4,
}

// widen gives an entrance with several addresses the most open of them.
func widen(e *entrance, address string, scope v1alpha1.EntranceScope) {
	if openness[scope] > openness[e.Scope] {
		e.Address, e.Scope = address, scope
	}
}
