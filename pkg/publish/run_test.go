package publish

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

func succeed(context.Context) error { return nil }

// runOf has planned once. Its planner gets the number of the plan.
func runOf(ctx context.Context, planner func(n int) (Plan, error)) *run {
	var plans int
	r := &run{target: target{key: "api"}, taken: map[string]int{}}
	r.view = &view{plan: func() (Plan, error) { plans++; return planner(plans) }}
	r.replan(ctx)
	return r
}

func TestStepsAreToldApartByID(t *testing.T) {
	t.Run("a reworded wait times out once", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			g, start := NewWithT(t), time.Now()
			r := runOf(t.Context(), func(n int) (Plan, error) {
				return Plan{Steps: []Step{Await(fmt.Sprint(n, " finalizers"), time.Second, succeed).WithID("await")}}, nil
			})
			for range 2 {
				g.Expect(r.await(t.Context(), r.plan.Steps[0], AfterCommit)).To(BeFalse())
			}
			g.Expect(time.Since(start)).To(Equal(time.Second))
		})
	})
	t.Run("a reworded step does not repeat for ever", func(t *testing.T) {
		r := runOf(t.Context(), func(n int) (Plan, error) {
			return Plan{Steps: []Step{Read(fmt.Sprint("read ", n), succeed).WithID("read")}}, nil
		})
		NewWithT(t).Expect(r.err).To(MatchError(ContainSubstring("does not last")))
	})
	t.Run("one dry run does not vouch for another with the same words", func(t *testing.T) {
		r, denied := &run{}, errors.New("denied")
		r.try(t.Context(), []Step{
			Change("patch", succeed).WithID("patch", "a").CheckedBy(succeed),
			Change("patch", succeed).WithID("patch", "b").CheckedBy(func(context.Context) error { return denied }),
		})
		NewWithT(t).Expect(r.err).To(MatchError(denied))
	})
}

func TestNotesAreAppliedUnlessThePlanFails(t *testing.T) {
	for _, err := range []error{nil, Refusef("no")} {
		var noted bool
		runOf(t.Context(), func(int) (plan Plan, _ error) {
			plan.Remember(func() { noted = true })
			return plan, err
		})
		NewWithT(t).Expect(noted).To(Equal(err == nil))
	}
}

func TestAStepAfterTheCommitTakesTheRestWithIt(t *testing.T) {
	g := NewWithT(t)
	plan := Plan{Steps: []Step{
		Read("read", succeed), Change("point", succeed), Change("delete", succeed).AfterCommit(), Pending("it"),
	}}
	g.Expect(plan.sentences(BeforeCommit)).To(Equal([]string{"point"}))
	g.Expect(plan.sentences(AfterCommit)).To(Equal([]string{"delete", "wait for it"}))
}

func TestResults(t *testing.T) {
	create := Change("create it", succeed)
	for _, test := range []struct {
		steps   []Step
		paused  bool
		state   v1alpha1.EndpointState
		message string
	}{
		{state: v1alpha1.EndpointReady},
		{steps: []Step{create}, state: v1alpha1.EndpointPending, message: "about to create it"},
		{steps: []Step{Pending("DNS"), create}, state: v1alpha1.EndpointPending, message: "waiting for DNS"},
		{
			steps: []Step{Pending("DNS").Failing(errors.New("no zone"))},
			state: v1alpha1.EndpointFailed, message: "waiting for DNS: no zone",
		},
		{steps: []Step{create}, paused: true, state: v1alpha1.EndpointDrifted, message: "paused; repair would create it"},
	} {
		r := &run{target: target{paused: test.paused}, plan: Plan{Steps: test.steps}}
		NewWithT(t).Expect(r.result()).To(And(HaveField("State", test.state), HaveField("Message", test.message)))
	}
}

func TestOnlyADefiniteAnswerRulesOutAnEffect(t *testing.T) {
	for _, test := range []struct {
		err        error
		unanswered bool
	}{
		{nil, false},
		{Refusef("no"), false},
		{apierrors.NewForbidden(schema.GroupResource{}, "a", errors.New("no")), false},
		{apierrors.NewTimeoutError("slow", 1), true},
		{fmt.Errorf("patch: %w", context.DeadlineExceeded), true},
	} {
		NewWithT(t).Expect(Unanswered(test.err)).To(Equal(test.unanswered), "%v", test.err)
	}
}
