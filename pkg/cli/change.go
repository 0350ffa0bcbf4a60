package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// emergencyPlanTimeout is the most that all plans together may delay an emergency close.
const emergencyPlanTimeout = 3 * time.Second

// change is one command's edits on their way: plan, confirm, write, wait.
type change struct {
	*session
	writeFlags
	// edits are written in order.
	edits []*edit
	// planned shows the server's plan before the write, and ask waits for a yes after that.
	planned, ask bool
	// emergency goes ahead without a plan, and past an edit that fails.
	emergency bool
	// caution is said before the write, which may cut the connection.
	caution string
	// advise is called for each object that is stored as wanted.
	advise func(v1alpha1.Object)
}

func (c *change) run(ctx context.Context) error {
	plans, err := c.describe(ctx)
	if err != nil {
		return err
	}
	writes := slices.ContainsFunc(c.edits, (*edit).writes)
	if writes && c.caution != "" {
		c.sayf("%s", c.caution)
	}
	if c.isDryRun() {
		c.sayf("Dry run: nothing has changed.")
		return c.printObjects(plans)
	}
	if writes && c.ask {
		if err := c.confirm(ctx); err != nil {
			return err
		}
	}
	return c.carryOut(ctx)
}

func (e *edit) writes() bool {
	operations, err := e.missing(e.object)
	return err != nil || len(operations) > 0
}

// describe prints the edits and their plans, and returns the objects as they would be.
func (c *change) describe(ctx context.Context) ([]v1alpha1.Object, error) {
	optional := c.emergency && !c.isDryRun()
	if optional {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, emergencyPlanTimeout)
		defer cancel()
	}
	var plans []v1alpha1.Object
	for _, e := range c.edits {
		c.introduce(e)
		if !c.planned && !c.isDryRun() {
			continue
		}
		plan, err := c.sendOnLatest(ctx, e, metav1.DryRunAll)
		switch {
		case err == nil:
			c.showPlan(plan.Observed().Plan)
			plans = append(plans, plan)
		case optional:
			c.warnf("there is no plan, and an emergency close does not need one: %v", err)
		default:
			return nil, err
		}
	}
	return plans, nil
}

func (c *change) introduce(e *edit) {
	if e.object.GetUID() == "" {
		c.sayf("%s (new)", ref(e.object))
	} else {
		c.sayf("%s", ref(e.object))
	}
	for _, line := range e.says {
		c.sayf("  %s", line)
	}
}

func (c *console) showPlan(steps []string) {
	if len(steps) > 0 {
		c.sayf("Plan:")
	}
	for i, step := range steps {
		c.sayf("  %d. %s", i+1, step)
	}
}

func (c *change) carryOut(ctx context.Context) error {
	var stored []*edit
	var failures []error
	for i, e := range c.edits {
		if err := c.store(ctx, e); err == nil {
			stored = append(stored, e)
		} else if failures = append(failures, err); !c.emergency {
			failures = append(failures, unsent(c.edits[i+1:])...)
			break
		}
	}
	if c.wait && len(failures) == 0 {
		failures = append(failures, c.await(ctx, stored, c.timeout))
	}
	var objects []v1alpha1.Object
	for _, e := range stored {
		c.advise(e.object)
		objects = append(objects, e.object)
	}
	return errors.Join(append(failures, c.printObjects(objects))...)
}

// unsent keeps a lost reply from passing for good news of the edits behind it.
func unsent(edits []*edit) []error {
	var errs []error
	for _, e := range edits {
		if e.writes() {
			errs = append(errs, fmt.Errorf("%s was not written", ref(e.object)))
		}
	}
	return errs
}

func (c *change) store(ctx context.Context, e *edit) error {
	if !e.writes() {
		c.sayf("%s unchanged", ref(e.object))
		return c.checkPaused(e)
	}
	if err := c.write(ctx, e, c.timeout); err != nil {
		return err
	}
	c.sayf("%s stored", ref(e.object))
	return c.checkPaused(e)
}

// checkPaused catches a write that did nothing: the spec already said so, and the world does not.
func (c *change) checkPaused(e *edit) error {
	// A hold closes a paused object all the same.
	if !v1alpha1.IsPaused(e.object) || e.scope == v1alpha1.Internal && v1alpha1.HoldReason(e.object) != "" {
		return nil
	}
	for _, endpoint := range e.endpoints {
		if status := endpointOf(e.object, endpoint); status.State == v1alpha1.EndpointDrifted {
			fix := "Resume repair with: " + c.resumeCommand(e.object)
			if e.scope == v1alpha1.Internal {
				fix += "\nOr close it in spite of the pause: " + name + " private --hold REASON"
			}
			return fmt.Errorf("%s is %s and was left so: the spec already asks for %s, but the object is paused and has drifted (%s).\n%s",
				endpoint, actual(status), exposure(e.scope), status.Message, fix)
		}
	}
	c.warnf("%s is paused: drift is not corrected, and may take a minute to show in status", ref(e.object))
	return nil
}

func (s *session) resumeCommand(object v1alpha1.Object) string {
	return fmt.Sprintf("kubectl -n %s annotate %s %s-", s.namespace, ref(object), v1alpha1.AnnotationPaused)
}
