// Package router holds what the ingress controllers have in common: the goal
// for one router, and the reading of its Service and its Deployment.
package router

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
)

// Namespace holds the routers, their Services and their certificates.
const Namespace = normalize.RouterNamespace

// WaitTimeout is how long a write waits for an operator before it leaves the rest to repair.
const WaitTimeout = 3 * time.Second

// The mark of a router that is ours. It is cloud-ingress-operator's, so that its routers are ours after a migration.
const (
	OwnerAnnotation = "Owner"
	OwnerValue      = "cloud-ingress-operator"
)

// IsOurs reports whether we made the object, or were given it.
func IsOurs(object metav1.Object) bool { return object.GetAnnotations()[OwnerAnnotation] == OwnerValue }

// Intent is what is to become of a router.
type Intent string

const (
	// Published routers are made, or adopted, and kept as the goal says.
	Published Intent = "published"
	// AsFound describes a router before a write. Returning to it restores what
	// a write changes before its commit, and adopts nothing.
	AsFound Intent = "asFound"
	// Rescoped changes the scope of a router that exists and nothing else, whoever owns it. A Lockdown closes with it.
	// With the scope external it puts back just what it closed, unless the router's owner has changed it since.
	Rescoped Intent = "rescoped"
	// Removed routers are deleted, if they are ours.
	Removed Intent = "removed"
	// HandedBack leaves OpenShift's default router as it is, without our mark.
	HandedBack Intent = "handedBack"
)

// Goal is one router, normalised. A Removed or HandedBack one has only an Intent.
type Goal struct {
	Intent     Intent              `json:"intent"`
	Controller v1alpha1.Controller `json:"controller,omitempty"`
	Domain     string              `json:"domain,omitempty"`
	Scope      v1alpha1.Listening  `json:"scope,omitempty"`
	// Type is empty on a cloud with one kind of balancer.
	Type        v1alpha1.BalancerType `json:"type,omitempty"`
	Certificate string                `json:"certificate,omitempty"`
	Selector    *metav1.LabelSelector `json:"selector,omitempty"`
	Ranges      []string              `json:"ranges,omitempty"`
	// Class is a Gateway's. If it is empty, one that exists keeps its own, and a new one gets the cluster's only class.
	Class string `json:"class,omitempty"`
	// OthersRanges, in a goal AsFound, is an allow-list that someone else set. It applies while Ranges is empty.
	OthersRanges []string `json:"othersRanges,omitempty"`
	// Keeps are the fields that the entry leaves out.
	// A router that exists keeps its own values, and a new one gets those above.
	Keeps Fields `json:"keeps,omitzero"`
	// MustExist forbids making a new router.
	MustExist bool `json:"mustExist,omitempty"`
}

// Exists reports whether the goal describes a running router.
func (g Goal) Exists() bool { return g.Intent == Published || g.Intent == AsFound }

// HandBackSince is the minor release from which OpenShift's routers can be left to their owners.
const HandBackSince = 13

// Since reports whether the cluster has the behaviour of OpenShift 4.minor.
// One that is still being installed has no version yet, and is taken to be recent.
func Since(facts cluster.Facts, minor uint) bool {
	return facts.Version == nil || facts.AtLeast(4, minor)
}

// InClusterDNS reports whether the cluster's cloud zones can hold the domain's wildcard record.
func InClusterDNS(facts cluster.Facts, domain string) bool {
	hasZones := facts.DNS.PublicZone != nil || facts.DNS.PrivateZone != nil
	return hasZones && !facts.SelfHostedDNS && normalize.Under(domain, facts.Domain)
}
