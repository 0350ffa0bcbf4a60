package router

import (
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
)

// schemes are for the AWS Load Balancer Controller. Where that takes the Service, a balancer without one is internal.
var schemes = map[v1alpha1.Listening]string{v1alpha1.External: "internet-facing", v1alpha1.Internal: "internal"}

// Annotate returns a copy of a Service's annotations that asks either of the cloud's controllers
// for the scope and type.
func Annotate(
	traits cloud.ServiceTraits, annotations map[string]string, scope v1alpha1.Listening, kind v1alpha1.BalancerType,
) map[string]string {
	annotations = traits.Annotate(annotations, scope, kind)
	if traits.SchemeKey != "" {
		annotations[traits.SchemeKey] = schemes[scope]
	}
	return annotations
}

// LacksScheme reports whether the second of those controllers would give the balancer another scope.
func LacksScheme(traits cloud.ServiceTraits, annotations map[string]string, scope v1alpha1.Listening) bool {
	public := annotations[traits.SchemeKey] == schemes[v1alpha1.External]
	return traits.SchemeKey != "" && public != (scope == v1alpha1.External)
}
