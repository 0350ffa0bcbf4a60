// Package publish is the engine that changes the world together with a stored
// object. It knows no cloud and no kind.
//
// A planner observes an endpoint and lists the steps to a goal. A write, its
// undo, crash recovery, drift repair and a dry run all use that one planner,
// each with its own goal, so no step needs an undo of its own.
package publish

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/internal/pacing"
)

// Engine runs writes and repairs, one at a time across all replicas.
type Engine struct {
	// Client reaches the Ledger.
	Client client.Client
	Lock   *Lock
	Specs  Specs
	// Budget bounds a write, from its wait for the lock to the end of its undo.
	Budget   time.Duration
	Observer Observer

	// writes is not repair's gate too, so that throttled resyncs never keep a client's write from trying.
	writes pacing.Gate
}

// Observer is told what happened, for Events, logs and metrics.
type Observer interface {
	// Recorded announces an entry of the history.
	Recorded(storagev1.Record)
	// Drifted announces that an endpoint left its goal with no write from anyone.
	Drifted(owner Owner, key Key, steps []string)
}

// Specs are the stored objects, which always win.
type Specs interface {
	Load(context.Context) (Snapshot, error)
	// Fence makes sure that no commit sent so far can still land on the object.
	Fence(context.Context, Owner) error
}

// Snapshot is one reading of the stored objects.
type Snapshot interface {
	// Objects are oldest first.
	Objects() []Object
	// Families are the planners, by the name that keys start with.
	Families() map[string]Family
	// Revision differs between two snapshots if any object does.
	Revision() string
	// Outdated reports whether Report would write anything.
	Outdated(Findings) bool
	// Report brings the objects' status up to date.
	Report(context.Context, Findings) error
}

// Object is what the engine needs of a stored object.
type Object struct {
	Owner  Owner
	Claims []Claim
	// Opaque objects cannot be read, so the endpoints that were theirs are left alone.
	Opaque     bool
	Paused     bool
	Held       bool
	Generation int64
	// Limit binds its endpoints while it is paused. Without one, a pause leaves them alone.
	Limit Limit
	// Lockdown is set on the object that locks the cluster down. It claims only what no other object does.
	Lockdown *Lockdown
	// ChangesAt is when the claims will change with no write, if ever.
	ChangesAt time.Time
}

// Findings are the latest news of the endpoints that were observed.
type Findings struct {
	Results map[Key]Result
	// Dirty is every endpoint with work left, observed or not.
	Dirty map[string]storagev1.Dirty
}

// Result is how one endpoint stands.
type Result struct {
	Owner Owner
	State v1alpha1.EndpointState
	// Message explains any state but Ready.
	Message string
	// Report is nil if the endpoint could not be observed.
	Report *Report
}

// claimant is a claim and the object that makes it.
type claimant struct {
	Claim
	object Object
}

// claimantsOf says whose claim stands on each endpoint: the oldest object that claims it, else the oldest that yields.
func claimantsOf(objects []Object) map[Key]claimant {
	claimants := map[Key]claimant{}
	for _, object := range objects {
		for _, claim := range object.Claims {
			if earlier, taken := claimants[claim.Key]; !taken || earlier.Yields && !claim.Yields {
				claimants[claim.Key] = claimant{Claim: claim, object: object}
			}
		}
	}
	return claimants
}

// Claimant returns the object whose claim on an endpoint stands.
// A claim that yields does not count, nor does a Lockdown's.
func Claimant(objects []Object, key Key) (Owner, bool) {
	claim, ok := claimantsOf(objects)[key]
	return claim.object.Owner, ok && !claim.Yields && claim.object.Lockdown == nil
}
