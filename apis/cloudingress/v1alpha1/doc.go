// +k8s:deepcopy-gen=package
// +k8s:openapi-gen=true
// +k8s:openapi-model-package=io.openshift.managed.cloudingress.v1alpha1
// +groupName=cloudingress.managed.openshift.io
// +groupGoName=CloudIngress

// Package v1alpha1 is the public API: PublishingStrategy and APIScheme.
//
// A spec is stored as it was typed. Pointers and omitzero keep "false", "[]"
// and "{}" apart from an absent field, so that a second apply finds no difference.
package v1alpha1
