package admin

import (
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/exposure"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// Widens says why one goal is more exposed than another, if it is.
//
// Deprecated: use endpoint.Change.Assess.
func Widens(from, to publish.Goal) []string {
	return exposure.Widenings(Endpoints{}.Exposure(from, "", from), Endpoints{}.Exposure(to, from, from))
}

// Parting is Released.
//
// Deprecated: use Released.
func Parting(old, updated *v1alpha1.APIScheme) map[publish.Key]publish.Goal {
	return Released(old, updated)
}
