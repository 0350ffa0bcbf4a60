package publish

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// Plan is what remains to bring one endpoint to its goal.
type Plan struct {
	// Steps are all that remain, in order. The engine runs the first and plans
	// again, so a later step may rely on a value that is not known yet.
	Steps []Step
	// Warnings go to the client of a write.
	Warnings []string
	// Report is the endpoint as it is now.
	Report Report
	// Notes update the planner's memory. Planning changes nothing itself: the engine applies them before the next step.
	Notes []func()
}

// Remember adds a note to the plan.
func (p *Plan) Remember(note func()) { p.Notes = append(p.Notes, note) }

// Append adds another plan's steps, warnings and notes.
func (p *Plan) Append(other Plan) {
	p.Add(other.Steps...)
	p.Warnings, p.Notes = append(p.Warnings, other.Warnings...), append(p.Notes, other.Notes...)
}

// Add appends steps to the plan.
func (p *Plan) Add(steps ...Step) { p.Steps = append(p.Steps, steps...) }

// AddChecked appends steps that make good what the earlier ones take away. None of the earlier
// ones is taken until these have passed their checks, in an emergency and in repair as well.
func (p *Plan) AddChecked(steps ...Step) {
	for i := range p.Steps {
		p.Steps[i].needs = slices.Concat(p.Steps[i].needs, steps)
	}
	p.Add(steps...)
}

// Warnf adds a warning to the plan.
func (p *Plan) Warnf(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// Has reports whether the plan has a step with that ID.
func (p *Plan) Has(id string) bool {
	return slices.ContainsFunc(p.Steps, func(step Step) bool { return step.ID == id })
}

// ApplyNotes writes the notes to the planner's memory.
func (p *Plan) ApplyNotes() {
	for _, note := range p.Notes {
		note()
	}
}

// Reading reports whether the plan begins with a read, after which its planner may still refuse.
func (p *Plan) Reading() bool { return len(p.Steps) > 0 && p.Steps[0].kind == read }

// Waiting reports whether the plan begins with a wait.
func (p *Plan) Waiting() bool { return len(p.Steps) > 0 && p.Steps[0].kind == wait }

// OnlyWaits reports whether the plan has nothing left to do but wait.
func (p *Plan) OnlyWaits() bool {
	return !slices.ContainsFunc(p.Steps, func(step Step) bool { return step.kind != wait })
}

// sentences lists the changes and waits that are taken in one phase.
func (p *Plan) sentences(phase Phase) []string {
	var sentences []string
	reached := BeforeCommit
	for _, step := range p.Steps {
		reached = max(reached, step.phase)
		if reached == phase && step.kind != read {
			sentences = append(sentences, step.Says)
		}
	}
	return sentences
}

// Report is what was observed of an endpoint.
type Report struct {
	Host    string
	Scope   v1alpha1.Listening
	Address string
	Ranges  []string
	// Serving is true if Host leads to a working public balancer.
	Serving bool

	// AllowListEnforced says whether the cloud keeps out everyone who is not in Ranges.
	// It is empty if there is no list.
	AllowListEnforced metav1.ConditionStatus
	// AllowListMessage says why it is not true.
	AllowListMessage string
	// Unconfirmed lists what could not be read and is taken on a hint, each with what to grant.
	Unconfirmed []string
}

// Phase places a step on one side of the commit.
type Phase int

const (
	// BeforeCommit steps decide the write: if one fails, it is undone and refused.
	BeforeCommit Phase = iota
	// AfterCommit steps cannot be taken back. If one fails, repair retries it.
	AfterCommit
)

type stepKind int

const (
	change stepKind = iota
	read
	wait
)

// Step is one idempotent act. When it has run, it has updated its View from the
// reply, so that the next plan no longer holds it.
type Step struct {
	// ID tells the step from the others of its endpoint, and stays the same from one plan to the next however it is
	// worded. The engine counts repeats, passed dry runs and timeouts by it. Without WithID it is the first Says.
	ID string
	// Says is a sentence for people, without capital or full stop: "delete the load balancer demo-ext".
	Says string

	kind    stepKind
	phase   Phase
	timeout time.Duration
	run     func(context.Context) error
	check   func(context.Context) error
	failure error
	overdue error
	// needs are later steps whose checks must pass before this one is taken.
	needs []Step
	// persistent waits go on after the commit.
	persistent bool
	// inFlight marks a wait for a controller that may already be applying our change.
	inFlight     bool
	metadataOnly bool
}

// Change returns a step that alters the cloud or the cluster, before the commit.
func Change(says string, run func(context.Context) error) Step {
	return Step{ID: says, Says: says, kind: change, run: run}
}

// Read returns a step that only reads what the plan still needs. A dry run takes it too, and does not list it.
// One that is AfterCommit holds up neither the commit nor an emergency's closing.
func Read(says string, run func(context.Context) error) Step {
	return Step{ID: says, Says: says, kind: read, run: run}
}

// Await returns a wait of seconds: a write calls refresh and plans again until
// the step is gone or it times out. Then the endpoint is pending.
// What is awaited is a noun phrase or a clause: "the Service to get an address".
func Await(what string, timeout time.Duration, refresh func(context.Context) error) Step {
	return Step{ID: waitFor + what, Says: waitFor + what, kind: wait, timeout: timeout, run: refresh}
}

// Pending returns a wait of minutes, which is left to repair.
func Pending(what string) Step { return Await(what, 0, nil) }

const waitFor = "wait for "

// WithID names the step by what it does and, if a plan can have several of its kind, by what it acts on.
func (s Step) WithID(action string, targets ...string) Step {
	s.ID = strings.Join(append([]string{action}, targets...), "/")
	return s
}

// AfterCommit moves the step, and so all that follow it in its plan, behind the commit.
func (s Step) AfterCommit() Step {
	s.phase = AfterCommit
	return s
}

// BeforeCommit reverses AfterCommit, for a step that an urgent plan must not leave to the tidying.
func (s Step) BeforeCommit() Step {
	s.phase = BeforeCommit
	return s
}

// Persistently makes a wait go on after the commit, for most of the time that is left.
// It is for a change that the cloud has accepted, and that is the point of the write.
func (s Step) Persistently() Step {
	s.persistent = true
	return s
}

// MetadataOnly says whether the step changes only metadata of ours, so that nothing follows from it in the cloud.
func (s Step) MetadataOnly(is bool) Step {
	s.metadataOnly = is
	return s
}

// Failing says why a wait is not ending, if cause is not nil. The endpoint is then
// failed rather than pending, but no write is refused: it may be the one that corrects it.
func (s Step) Failing(cause error) Step {
	s.failure = cause
	return s
}

// OrRefuse makes a wait before the commit decide the write: if it times out, the
// write is undone and refused with the cause. Repair waits for as long as it takes.
func (s Step) OrRefuse(cause error) Step {
	s.overdue = cause
	return s
}

// CheckedBy gives the step a check that changes nothing, such as a server-side
// dry run. A write runs every check before its first change.
func (s Step) CheckedBy(check func(context.Context) error) Step {
	s.check = check
	return s
}

// Refusal says that the cluster cannot do what was asked. It names the cause and the fix.
type Refusal struct {
	message string
	// Cause, if it is set, lets a client tell this refusal from others.
	Cause metav1.CauseType
}

func (r *Refusal) Error() string { return r.message }

// Refusef returns a Refusal.
func Refusef(format string, args ...any) error {
	return &Refusal{message: fmt.Sprintf(format, args...)}
}

// RefuseForf returns a Refusal with a cause.
func RefuseForf(cause metav1.CauseType, format string, args ...any) error {
	return &Refusal{message: fmt.Sprintf(format, args...), Cause: cause}
}

// InFlight marks a wait for a controller that may already be applying our change. A failed poll does not
// end it early: an undo would find the cloud unchanged, just before the change arrived.
func (s Step) InFlight() Step {
	s.inFlight = true
	return s
}
