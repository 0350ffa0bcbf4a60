package publish

import (
	"context"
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

// Request asks a planner to observe one endpoint on behalf of one goal.
type Request[G, M any] struct {
	// Name is the key's name.
	Name string
	Goal G
	// Was is the goal that the same object had before the write. It is nil if it had none, and outside a write.
	Was *G
	// NewClaim says that this is a write, and that the object had no goal.
	NewClaim bool
	// Memory is what the planner keeps in the ledger. Observe, the steps and a plan's
	// Notes may write to it: the engine saves it before each change and at the end.
	Memory *M
	// Urgent asks to close first and tidy last, and to close even if tidying cannot be planned.
	Urgent bool
	// NewLockdown says that a Lockdown finds the endpoint for the first time, and at rest.
	NewLockdown bool
	// Dirty says that changes were sent lately, and may still be under way.
	Dirty bool
	// Settled says that the goal was met when last seen, so that any difference is drift. It is false in a write.
	Settled bool
	// Claimed names what the same object claims in this family. Only repair knows it.
	Claimed []string
	// Unsettled names the members of this family that have work left.
	Unsettled []string
}

// View is an endpoint as observed, bound to a goal.
type View[G any] interface {
	// Plan works out what remains. It does no I/O, and leaves the memory as it is.
	Plan() (Plan, error)
	// Met is the goal that the world meets now. It is asked before any change,
	// and an undo returns to it if no stored object claims the endpoint.
	Met() G
}

// Planner observes the endpoints of one family. G is its goal and M its memory.
type Planner[G, M any] interface {
	Observe(context.Context, Request[G, M]) (View[G], error)
}

// Noter is a Planner that must remember something of a write itself, whatever it observes.
// Note comes before each Observe, and before the commit of an emergency, which observes only afterwards.
type Noter[G, M any] interface {
	// Note updates the request's Memory, without I/O.
	Note(Request[G, M])
}

// Closer is a Planner that can close an endpoint for a Lockdown from its memory alone.
type Closer[M any] interface {
	// CloseFromMemory reads nothing first, and reports whether it called the cloud. The endpoint is observed afterwards.
	CloseFromMemory(context.Context, M) (sent bool, err error)
}

// Family is a Planner with its types erased.
type Family struct {
	observe func(context.Context, target) (*view, error)
	// note returns the memory to store.
	note func(target) (string, error)
	// closeFromMemory is nil unless the planner is a Closer.
	closeFromMemory func(context.Context, target) (sent bool, err error)
}

// view is a View with its types erased.
type view struct {
	plan   func() (Plan, error)
	state  func() Goal
	memory func() string
}

// NewFamily hands a planner to the engine.
func NewFamily[G, M any](planner Planner[G, M]) Family {
	family := Family{
		observe: func(ctx context.Context, t target) (*view, error) {
			request, err := requestTo(planner, t)
			if err != nil {
				return nil, err
			}
			observed, err := planner.Observe(ctx, request)
			if err != nil {
				return nil, err
			}
			return &view{
				plan:   observed.Plan,
				state:  func() Goal { return NewGoal(observed.Met()) },
				memory: func() string { return encodeMemory(request.Memory) },
			}, nil
		},
		note: func(t target) (string, error) {
			request, err := requestTo(planner, t)
			return encodeMemory(request.Memory), err
		},
	}
	if closer, closes := planner.(Closer[M]); closes {
		family.closeFromMemory = func(ctx context.Context, t target) (bool, error) {
			request, err := requestTo(planner, t)
			if err != nil {
				return false, err
			}
			return closer.CloseFromMemory(ctx, *request.Memory)
		}
	}
	return family
}

// requestTo decodes a target, and lets the planner take its notes.
func requestTo[G, M any](planner Planner[G, M], t target) (request Request[G, M], err error) {
	request = Request[G, M]{
		Name: t.key.Name(), Memory: new(M), Urgent: t.urgent, NewLockdown: t.newLockdown, NewClaim: t.newClaim,
		Dirty: t.dirty, Settled: !t.dirty && !t.beforeCommit, Claimed: t.claimed, Unsettled: t.unsettled,
	}
	if request.Goal, err = ParseGoal[G](t.goal); err != nil {
		return request, err
	}
	if t.was != "" {
		was, err := ParseGoal[G](t.was)
		if err != nil {
			return request, err
		}
		request.Was = &was
	}
	if t.memory != "" {
		if err := json.Unmarshal([]byte(t.memory), request.Memory); err != nil {
			return request, fmt.Errorf("read what the ledger remembers of %s: %w", t.key, err)
		}
	}
	if noter, notes := planner.(Noter[G, M]); notes {
		noter.Note(request)
	}
	return request, nil
}

// encodeMemory is "" if there is nothing to remember.
func encodeMemory[M any](memory *M) string {
	if kept := encode(memory); kept != encode(new(M)) {
		return kept
	}
	return ""
}

// target is an endpoint and the goal to bring it to.
type target struct {
	key     Key
	owner   Owner
	goal    Goal
	was     Goal
	memory  string
	urgent  bool
	dirty   bool
	claimed []string
	// closing is true in repair until an urgent endpoint has been seen closed. Its reads then wait at no gate.
	closing bool
	// unsettled names the dirty members of its family.
	unsettled []string
	// beforeCommit is true until a write has committed and closed.
	beforeCommit bool
	newClaim     bool

	// paused endpoints are reported on, and not changed.
	paused bool
	// limit, if set, decides by what is found which goal holds, and whether the endpoint stays paused.
	limit func(key Key, goal, found Goal) Goal
	// offSpec is true if the goal is not that of the spec, because the object is paused at this generation.
	offSpec    bool
	generation int64
	// overridden endpoints are closed by a Lockdown. If they are unenforced too, only the ledger can bring them back.
	overridden, unenforced bool
	newLockdown            bool
}
