package replicas_test

import (
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	. "github.com/onsi/gomega"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

const writers = 4

// state is the object, as far as the writers touch it. Each keeps a counter of its own in it, so a lost update shows.
type state struct {
	scope    v1alpha1.Listening
	counters [writers]int
}

// input is a write, or a read if counter is 0.
type input struct {
	writer, counter int
	scope           v1alpha1.Listening
}

type outcome int

const (
	answered outcome = iota
	refused
	unknown
)

type output struct {
	outcome outcome
	state   state
}

func model(initial state) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return initial },
		Step: func(before, in, out any) (bool, any) {
			after, _ := before.(state)
			request, _ := in.(input)
			reply, _ := out.(output)
			if request.counter > 0 {
				after.scope, after.counters[request.writer] = request.scope, request.counter
			}
			return reply.outcome == unknown || reply.state == after, after
		},
	}
}

// history is what the clients saw.
type history struct {
	mu         sync.Mutex
	operations []porcupine.Operation
	counts     [unknown + 1]int
}

// record leaves refusals out. So the model has no way to explain a refused write that shows up later.
func (h *history) record(request input, sent time.Time, reply output) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if request.counter > 0 {
		h.counts[reply.outcome]++
	}
	operation := porcupine.Operation{Input: request, Output: reply, Call: sent.UnixNano(), Return: time.Now().UnixNano()}
	switch {
	case reply.outcome == answered:
	case reply.outcome == unknown && request.counter > 0:
		operation.Return = math.MaxInt64
	default:
		return
	}
	h.operations = append(h.operations, operation)
}

func (h *history) accepted() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.counts[answered]
}

// check first drops the writes of unknown outcome that nobody ever saw: they fit at the end of any order.
func (h *history) check(initial state) porcupine.CheckResult {
	seen := map[[2]int]bool{}
	for _, operation := range h.operations {
		reply, _ := operation.Output.(output)
		for writer, counter := range reply.state.counters {
			seen[[2]int{writer, counter}] = true
		}
	}
	return porcupine.CheckOperationsTimeout(model(initial), slices.DeleteFunc(slices.Clone(h.operations), func(operation porcupine.Operation) bool {
		request, _ := operation.Input.(input)
		return operation.Return == math.MaxInt64 && !seen[[2]int{request.writer, request.counter}]
	}), time.Minute)
}

func TestTheCheckerCatchesAWrongHistory(t *testing.T) {
	initial, closed := state{scope: v1alpha1.External}, state{scope: v1alpha1.Internal, counters: [writers]int{1}}
	for name, test := range map[string]struct {
		write output
		read  state
		want  porcupine.CheckResult
	}{
		"a success that is read":     {output{answered, closed}, closed, porcupine.Ok},
		"a lost reply that landed":   {output{outcome: unknown}, closed, porcupine.Ok},
		"a lost reply that did not":  {output{outcome: unknown}, initial, porcupine.Ok},
		"a success that is not read": {output{answered, closed}, initial, porcupine.Illegal},
		"a refusal that is read":     {output{outcome: refused}, closed, porcupine.Illegal},
	} {
		h := &history{}
		h.record(input{counter: 1, scope: v1alpha1.Internal}, time.Now(), test.write)
		h.record(input{}, time.Now().Add(time.Nanosecond), output{answered, test.read})
		NewWithT(t).Expect(h.check(initial)).To(Equal(test.want), name)
	}
}
