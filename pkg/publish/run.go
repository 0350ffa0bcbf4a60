package publish

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/cloud-ingress/apiserver/pkg/internal/pacing"
)

// maxRepeats stops a step that succeeds yet stays in the plan, as when someone else keeps reverting it.
const maxRepeats = 4

// fairWait is the least time that another controller gets before it is blamed.
const fairWait = 2 * time.Second

// outOfTimeError is a write whose earlier calls left no time for a wait. Trying again may well succeed.
type outOfTimeError struct{}

func (outOfTimeError) Error() string        { return "earlier calls had used up the write's time" }
func (outOfTimeError) Is(target error) bool { return target == ErrBusy }

// StepError is a failed call to the cloud or the cluster.
type StepError struct {
	Key Key
	// Step is the step's sentence.
	Step string
	Err  error
}

func (e *StepError) Error() string {
	if what, waits := strings.CutPrefix(e.Step, waitFor); waits {
		return fmt.Sprintf("%s: while waiting for %s: %v", e.Key, what, e.Err)
	}
	return fmt.Sprintf("%s: could not %s: %v", e.Key, e.Step, e.Err)
}

func (e *StepError) Unwrap() error { return e.Err }

// Unanswered reports whether a change that failed may have taken effect all the same, or may yet.
func Unanswered(err error) bool {
	var own interface{ Unanswered() bool }
	var status apierrors.APIStatus
	switch {
	case errors.As(err, &own):
		return own.Unanswered()
	case errors.As(err, &status):
		return status.Status().Code >= http.StatusInternalServerError
	}
	_, refused := errors.AsType[*Refusal](err)
	return err != nil && !refused
}

// run takes one endpoint towards one goal.
type run struct {
	target
	view       *view
	observedAt time.Time
	// found is the goal that the endpoint met before the first step.
	found Goal
	plan  Plan
	err   error

	// done lists the changes made, and touched says whether any was even tried.
	done    []string
	touched bool
	// unanswered is true if the change that failed may yet take effect.
	unanswered bool
	// rushed is true if the last wait had too little time for its outcome to mean anything.
	rushed   bool
	warnings []string
	// By step ID: the wait that has timed out, how often each step was taken, and the checks that have passed.
	timedOut string
	taken    map[string]int
	passed   []string
}

// observeAll observes and plans, for all targets at once.
func observeAll(ctx context.Context, families map[string]Family, targets []target) []*run {
	runs := make([]*run, len(targets))
	var group sync.WaitGroup
	for i, t := range targets {
		runs[i] = &run{target: t, observedAt: time.Now(), taken: map[string]int{}}
		group.Go(func() {
			if t.closing {
				runs[i].observe(pacing.Exempt(ctx), families)
			} else {
				runs[i].observe(ctx, families)
			}
		})
	}
	group.Wait()
	return runs
}

func (r *run) observe(ctx context.Context, families map[string]Family) {
	family, known := families[r.key.Family()]
	if !known {
		r.err = Refusef("%s: this release does not know that kind of endpoint", r.key)
		return
	}
	var err error
	if r.view, err = family.observe(ctx, r.target); err == nil && r.applyLimit() {
		r.view, err = family.observe(ctx, r.target)
	}
	if err != nil {
		r.fail("read its state", err)
		return
	}
	r.found = r.view.state()
	r.replan(ctx)
	if r.correctLeak() {
		r.observe(ctx, families)
	}
}

func (r *run) fail(step string, err error) {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		r.err = fmt.Errorf("%s: %w", r.key, refusal)
		return
	}
	r.err = &StepError{Key: r.key, Step: step, Err: err}
}

// replan plans again, and takes any reads that come first.
func (r *run) replan(ctx context.Context) {
	for r.err == nil {
		var err error
		if r.plan, err = r.view.plan(); err != nil {
			r.fail("reach its goal", err)
			return
		}
		r.plan.ApplyNotes()
		for _, warning := range r.plan.Warnings {
			if !slices.Contains(r.warnings, warning) {
				r.warnings = append(r.warnings, warning)
			}
		}
		step, ok := r.next()
		if !ok || step.kind != read || r.beforeCommit && step.phase == AfterCommit {
			return
		}
		r.take(ctx, step)
	}
}

// resume takes the reads that were put off while the run was early.
func (r *run) resume(ctx context.Context) {
	r.beforeCommit = false
	if r.plan.Reading() {
		r.replan(ctx)
	}
}

// next is the step to take, unless the run has ended.
func (r *run) next() (Step, bool) {
	if r.err != nil || len(r.plan.Steps) == 0 {
		return Step{}, false
	}
	return r.plan.Steps[0], true
}

func (r *run) take(ctx context.Context, step Step) {
	r.taken[step.ID]++
	if r.taken[step.ID] > maxRepeats {
		r.fail(step.Says, errors.New("the change does not last; something else may be reverting it"))
	} else if err := step.run(ctx); err != nil {
		r.fail(step.Says, err)
	}
}

// try runs the checks of the steps, each until it has passed once.
func (r *run) try(ctx context.Context, steps []Step) {
	for _, step := range steps {
		if r.err != nil || step.check == nil || slices.Contains(r.passed, step.ID) {
			continue
		}
		if err := step.check(ctx); err != nil {
			r.fail(step.Says, err)
		} else {
			r.passed = append(r.passed, step.ID)
		}
	}
}

// await polls until a wait has left the plan, and reports whether it has. It
// uses only a share of the time that is left, since other steps need theirs.
func (r *run) await(ctx context.Context, step Step, phase Phase) bool {
	timeout, share := step.timeout, 0.5
	if step.persistent && phase == AfterCommit {
		share, r.timedOut = 0.75, ""
	}
	if deadline, ok := ctx.Deadline(); ok {
		timeout = min(timeout, time.Duration(share*float64(time.Until(deadline))))
	}
	if r.timedOut == step.ID {
		return false
	}
	r.rushed = timeout < min(step.timeout, fairWait)
	if timeout <= 0 {
		return false
	}
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var pollErr error
	for pause := 5 * time.Millisecond; ; pause = min(pause*3/2, 500*time.Millisecond) {
		sleep(waiting, pause)
		if waiting.Err() != nil {
			r.timedOut = step.ID
			if pollErr != nil {
				r.fail(step.Says, pollErr)
			}
			return false
		}
		if err := step.run(waiting); waiting.Err() == nil {
			pollErr = err
		}
		if pollErr != nil && step.inFlight {
			continue
		} else if pollErr != nil {
			r.fail(step.Says, pollErr)
		}
		r.replan(ctx)
		if next, ok := r.next(); !ok || next.ID != step.ID {
			return true
		}
	}
}

// remaining lists the plan's steps of the given kinds.
func (r *run) remaining(kinds ...stepKind) []string {
	var sentences []string
	for _, step := range r.plan.Steps {
		if slices.Contains(kinds, step.kind) {
			sentences = append(sentences, step.Says)
		}
	}
	return sentences
}

// hasClosed reports whether an urgent endpoint has only tidying and confirming left.
func (r *run) hasClosed() bool {
	if !r.overridden || len(r.plan.Steps) == 0 {
		return r.converged()
	}
	return !slices.ContainsFunc(r.plan.Steps, func(step Step) bool {
		return step.inFlight || step.kind == change && step.phase == BeforeCommit
	})
}

func (r *run) converged() bool { return r.err == nil && len(r.plan.Steps) == 0 }
