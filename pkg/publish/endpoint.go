package publish

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
)

// Key names an endpoint: a family, and a name if the family has several members, as in "ingress/default".
type Key string

// NewKey returns the key of one member of a family.
func NewKey(family, name string) Key { return Key(family + "/" + name) }

// Family is the part that picks the planner.
func (k Key) Family() string {
	family, _, _ := strings.Cut(string(k), "/")
	return family
}

// Name is the part after the family.
func (k Key) Name() string {
	_, name, _ := strings.Cut(string(k), "/")
	return name
}

// Goal is a planner's normalised goal as JSON, so that the engine can compare
// and store it without knowing it. The empty Goal leaves an endpoint alone.
type Goal string

// NewGoal encodes a planner's goal, which must be plain data.
func NewGoal[G any](goal G) Goal { return Goal(encode(goal)) }

// ParseGoal reverses NewGoal.
func ParseGoal[G any](goal Goal) (G, error) {
	var parsed G
	if err := json.Unmarshal([]byte(goal), &parsed); err != nil {
		return parsed, fmt.Errorf("read the goal %s: %w", goal, err)
	}
	return parsed, nil
}

func encode[T any](value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("%T is not plain data: %v", value, err))
	}
	return string(data)
}

// Owner names a stored object.
type Owner = storagev1.Owner

// Claim is what an object asks of one endpoint.
type Claim struct {
	Key  Key
	Goal Goal
	// Scope is the exposure that the goal asks for.
	Scope v1alpha1.Listening
	// Yields marks a wish that holds only while no other object claims the
	// endpoint, and that status does not list: handing a router back.
	Yields bool
	// Restricted marks a goal that lets in only listed addresses.
	Restricted bool
	// Overdue marks a goal that has narrowed by the clock. That is no drift, and it is urgent.
	Overdue bool
	// Overridden marks a goal that a Lockdown has made private, in spite of any pause. Scope is still the spec's.
	Overridden bool
	// Paused is the spec's own goal, if it is overridden and its object is paused.
	Paused Goal
}
