package commit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/endpoint"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// listingTimeout keeps an ingress controller's API that hangs from holding up the close of everything else.
const listingTimeout = 2 * time.Second

// coverage is what the Lockdowns close.
type coverage struct {
	// owner is the oldest Lockdown, and reason is its reason.
	owner  publish.Owner
	reason string
	// keys are in the order of endpoint.Order.
	keys []publish.Key
	// listErr is why some endpoints may be missing from them.
	listErr error
}

func (c *coverage) String() string {
	return fmt.Sprintf("the Lockdown %s (%q)", c.owner.Name, c.reason)
}

func isLockdown(owner publish.Owner) bool { return owner.Resource == v1alpha1.Lockdowns }

// resolve works out the goals that hold.
// While a Lockdown exists, even one that cannot be read, they are not the specs'.
func (s *snapshot) resolve(ctx context.Context, p *Path) {
	s.objects, s.lockdown = s.asStored(), nil
	oldest := slices.IndexFunc(s.objects, func(o publish.Object) bool { return isLockdown(o.Owner) })
	if oldest < 0 {
		return
	}
	s.lockdown = &coverage{owner: s.objects[oldest].Owner}
	if e := s.find(s.lockdown.owner); e != nil {
		s.lockdown.reason = As[*v1alpha1.Lockdown](e.object).Spec.Reason
	}
	ctx, cancel := context.WithTimeout(ctx, listingTimeout)
	defer cancel()
	var existing publish.Existing
	existing, s.lockdown.listErr = endpoint.Lockable(ctx, p.Client, s.facts)

	for i := range s.objects {
		s.objects[i].Claims = s.lockdown.override(s.objects[i], existing)
	}
	// The Lockdown itself claims whatever no other object does.
	lockdown := publish.Object{Owner: s.lockdown.owner, Lockdown: &publish.Lockdown{
		LockedDown: endpoint.LockedDown, Reopening: endpoint.Reopening, Removes: endpoint.Removes,
	}}
	for _, key := range slices.Sorted(maps.Keys(existing)) {
		if s.lockdown.cover(key) {
			claim := publish.Claim{Key: key, Goal: endpoint.LockedDown(key, ""), Scope: v1alpha1.Internal, Overridden: true}
			lockdown.Claims = append(lockdown.Claims, claim)
		}
	}
	s.objects[oldest] = lockdown
	slices.SortFunc(s.lockdown.keys, inWriteOrder)
}

// override makes an object's claims private. Of a paused object's endpoints, nothing but the scope changes.
func (c *coverage) override(object publish.Object, existing publish.Existing) []publish.Claim {
	var claims []publish.Claim
	for _, claim := range object.Claims {
		switch {
		case !endpoint.IsLockable(claim.Key):
		case claim.Yields || existing[claim.Key].Foreign:
			continue // The claim would not close it, so the Lockdown takes its place.
		case object.Paused:
			claim.Paused, claim.Goal, claim.Overridden = claim.Goal, endpoint.LockedDown(claim.Key, ""), true
		default:
			claim.Goal, claim.Overridden = endpoint.LockedDown(claim.Key, claim.Goal), true
		}
		claims = append(claims, claim)
		if claim.Overridden {
			c.cover(claim.Key)
		}
	}
	return claims
}

// cover reports whether the key is new.
func (c *coverage) cover(key publish.Key) bool {
	isNew := !slices.Contains(c.keys, key)
	if isNew {
		c.keys = append(c.keys, key)
	}
	return isNew
}

// effective is the goal that holds for an endpoint whose spec has that one.
func (s *snapshot) effective(key publish.Key, goal publish.Goal) publish.Goal {
	if s.lockdown == nil || goal == "" {
		return goal
	}
	return endpoint.LockedDown(key, goal)
}

// lockdownStatus lists all that is covered, whoever claims it.
func (s *snapshot) lockdownStatus(e *entry, found publish.Findings) []v1alpha1.EndpointStatus {
	var statuses []v1alpha1.EndpointStatus
	for _, key := range slices.Backward(s.lockdown.keys) {
		status := e.endpointStatus(key, found)
		status.WantedScope = v1alpha1.Internal
		statuses = append(statuses, status)
	}
	if err := s.lockdown.listErr; err != nil {
		message := "not all could be listed, and others may be public: " + err.Error()
		statuses = append(statuses, v1alpha1.EndpointStatus{Name: "routers", State: v1alpha1.EndpointFailed, Message: message})
	}
	return statuses
}
