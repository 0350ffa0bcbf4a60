// +k8s:deepcopy-gen=package
// +groupName=storage.cloudingress.managed.openshift.io

// Package v1 holds the private backing types: cluster-scoped custom resources
// that only the server writes.
package v1
