package publish

import "context"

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
	// Emergency is true of every move of an emergency, urgent or not.
	Emergency bool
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

// FindsDrift reports whether a difference that is there before the first step is drift, and is to be corrected now.
func (r Request[G, M]) FindsDrift() bool { return r.Settled || r.Urgent && !r.Dirty }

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
	// CloseFromMemory reads nothing first, and reports whether it called the cloud.
	// The endpoint is observed afterwards.
	CloseFromMemory(context.Context, M) (sent bool, err error)
}
