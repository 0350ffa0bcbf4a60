package publish

import (
	"context"
	"encoding/json"
	"fmt"
)

// Family is a Planner with its types erased.
type Family struct {
	observe func(context.Context, target) (*view, error)
	// note returns the memory to store.
	note func(target) (string, error)
	// closeFromMemory is nil unless the planner is a Closer.
	closeFromMemory func(ctx context.Context, memory string) (sent bool, err error)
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
		family.closeFromMemory = func(ctx context.Context, memory string) (bool, error) {
			remembered, err := decodeMemory[M](memory)
			if err != nil {
				return false, err
			}
			return closer.CloseFromMemory(ctx, *remembered)
		}
	}
	return family
}

// requestTo decodes a target, and lets the planner take its notes.
func requestTo[G, M any](planner Planner[G, M], t target) (request Request[G, M], err error) {
	request = Request[G, M]{
		Name: t.key.Name(), Urgent: t.urgent, Emergency: t.emergency, NewLockdown: t.newLockdown, NewClaim: t.newClaim,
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
	if request.Memory, err = decodeMemory[M](t.memory); err != nil {
		return request, err
	}
	if noter, notes := planner.(Noter[G, M]); notes {
		noter.Note(request)
	}
	return request, nil
}

func decodeMemory[M any](stored string) (*M, error) {
	memory := new(M)
	if stored == "" {
		return memory, nil
	}
	if err := json.Unmarshal([]byte(stored), memory); err != nil {
		return nil, fmt.Errorf("read what the ledger remembers of it: %w", err)
	}
	return memory, nil
}

// encodeMemory is "" if there is nothing to remember.
func encodeMemory[M any](memory *M) string {
	if kept := encode(memory); kept != encode(new(M)) {
		return kept
	}
	return ""
}
