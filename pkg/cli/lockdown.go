package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/validation"
)

const noLockdowns = "this cluster does not serve Lockdowns, so nothing has changed: its server is older, or is not installed"

// readLag is how long the closing verify gives the cloud's reads to show what status already says.
const readLag = 15 * time.Second

type lockdownCommand struct {
	*session
	writeFlags
	yes bool
	// lockdown is the last version seen. It has no UID until it is stored.
	lockdown *v1alpha1.Lockdown
}

func newLockdown(s *session) *cobra.Command {
	c := &lockdownCommand{session: s}
	command := &cobra.Command{
		Use:   "lockdown REASON",
		Short: "Close the API and every router to the internet, until reopen",
		Long: `Close the API and every router to the internet, until reopen. Admin endpoints stay open.

It creates a Lockdown, waits until all is private, and ends with "verify --closed". Run again with the same
reason, it goes on with the same Lockdown.`,
		Example: `  kubectl cloudingress lockdown "INC-1234: leaked kubeconfig"`,
		Args:    c.parse, ValidArgsFunction: cobra.NoFileCompletions, RunE: s.runs(c.run),
	}
	c.addTo(command)
	command.Flags().BoolVarP(&c.yes, "yes", "y", false, "Do not ask for confirmation")
	return command
}

// parse takes a reason without quotes too.
func (c *lockdownCommand) parse(_ *cobra.Command, args []string) error {
	reason := validation.ShortenReason(strings.TrimSpace(strings.Join(args, " ")))
	if reason == "" {
		return errors.New(`lockdown needs a reason, as in lockdown "leaked kubeconfig"`)
	}
	c.lockdown = &v1alpha1.Lockdown{
		ObjectMeta: metav1.ObjectMeta{Name: normalize.LockdownName(reason)},
		Spec:       v1alpha1.LockdownSpec{Reason: reason},
	}
	return nil
}

func (c *lockdownCommand) run(ctx context.Context, _ []string) error {
	// The way back is read now, since the connection may not last, and meanwhile, since it must delay nothing.
	surveying, cancel := context.WithTimeout(quietly(ctx), emergencyPlanTimeout)
	defer cancel()
	survey := make(chan string, 1)
	go func() { survey <- c.findWayBack(surveying) }()
	plan, err := c.plan(ctx)
	if err != nil {
		return err
	}
	back := <-survey
	c.sayf("Closing the API may cut this connection. %s", back)
	if c.isDryRun() {
		c.sayf("Dry run: nothing has changed.")
		return c.printObjects([]v1alpha1.Object{plan})
	}
	if !c.yes && c.lockdown.UID == "" {
		if err := c.ask(ctx, fmt.Sprintf("Lock down %s?", c.clusterName(plan))); err != nil {
			return err
		}
	}
	if err = c.carryOut(ctx); isCutOff(err) && !isServerDown(err) && !changedNothing(err) && ctx.Err() == nil {
		return fmt.Errorf("%w\nThat is expected if the API has closed. %s", err, back)
	}
	return err
}

func (s *session) findWayBack(ctx context.Context) string {
	found, err := s.list(ctx)
	if err != nil {
		return "Reconnect through an admin endpoint, or from the cluster's own network."
	}
	return wayBack(found)
}

// plan shows what the Lockdown would do, and returns it as it would be. Only a refusal that the write would meet too is an error.
func (c *lockdownCommand) plan(ctx context.Context) (*v1alpha1.Lockdown, error) {
	if !c.isDryRun() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, emergencyPlanTimeout)
		defer cancel()
	}
	plan, existed, err := c.create(ctx, metav1.DryRunAll)
	switch {
	case err == nil && existed:
		c.lockdown = plan
		c.sayf("%s is in force already: %s", ref(plan), describeLockdown(plan))
	case err == nil:
		c.sayf("%s (new): %q", ref(plan), plan.Spec.Reason)
		c.showPlan(plan.Status.Plan)
	case apierrors.IsNotFound(err), c.isDryRun(), apierrors.IsForbidden(err), apierrors.IsInvalid(err):
		return nil, c.withAlternative(ctx, err)
	default:
		if isServerDown(err) && c.hostSaysServerIsDown(ctx) {
			return nil, c.withAlternative(ctx, err)
		}
		c.warnf("there is no plan, and a lockdown does not need one: %v", err)
		return c.lockdown, nil
	}
	return plan, nil
}

// hostSaysServerIsDown tells a server that is down from one request that failed.
func (s *session) hostSaysServerIsDown(ctx context.Context) bool {
	_, err := s.onOldCRDs(ctx)
	return isServerDown(err)
}

// withAlternative adds another way to close the cluster, where this one is not to be had.
func (c *lockdownCommand) withAlternative(ctx context.Context, err error) error {
	const hold = "Close the API and the listed routers with: " + name + " private --hold REASON"
	switch {
	case isServerDown(err):
		return fmt.Errorf("%w\nWith the server down, a cluster administrator can run: cloud-ingress-apiserver lockdown REASON", err)
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err) && c.lacks(ctx, v1alpha1.Lockdowns):
		return errors.New(noLockdowns + ".\n" + hold)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%w\nIt takes the role cloud-ingress-responder", err)
	}
	return err
}

// create returns the stored Lockdown if there is one, so it can be repeated.
func (c *lockdownCommand) create(ctx context.Context, dryRun ...string) (reply *v1alpha1.Lockdown, existed bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	lockdowns := c.client.Lockdowns(c.namespace)
	reply, err = lockdowns.Create(ctx, c.lockdown, metav1.CreateOptions{DryRun: dryRun, FieldManager: fieldManager})
	if existed = apierrors.IsAlreadyExists(err); existed {
		reply, err = lockdowns.Get(ctx, c.lockdown.Name, metav1.GetOptions{})
	}
	return reply, existed, err
}

func (c *lockdownCommand) carryOut(ctx context.Context) error {
	if c.lockdown.UID == "" {
		if err := c.store(ctx); err != nil {
			return err
		}
		c.sayf("%s stored. Nobody, Hive included, can open the API or a router before: %s reopen", ref(c.lockdown), name)
	}
	var err error
	if c.wait {
		if err = c.awaitPrivate(ctx); !isCutOff(err) && ctx.Err() == nil {
			err = errors.Join(err, c.verify(ctx, err == nil))
		}
	}
	return errors.Join(err, c.printObjects([]v1alpha1.Object{c.lockdown}))
}

// verify shows what is open. Unless the Lockdown is Ready, that is no news, and must not turn "not yet" into "failed".
func (c *lockdownCommand) verify(ctx context.Context, ready bool) error {
	var timeout time.Duration
	if ready {
		timeout = min(readLag, c.timeout)
	}
	err := c.closingVerify(ctx, true, timeout)
	if err != nil && (!ready || isCutOff(err)) {
		return unconfirmedf("%w", err)
	}
	return err
}

func (c *lockdownCommand) store(ctx context.Context) error {
	return c.withAlternative(ctx, c.persist(ctx, c.timeout, ref(c.lockdown)+" was stored", func(ctx context.Context) error {
		reply, _, err := c.create(ctx)
		if err == nil {
			c.lockdown = reply
		}
		return err
	}))
}

// persist repeats a write that is safe to repeat for as long as it is cut off. Outcome words its success.
func (s *session) persist(ctx context.Context, timeout time.Duration, outcome string, write func(context.Context) error) error {
	outcomeUnknown := false
	err := s.reconnecting(ctx, timeout, func(ctx context.Context) error {
		err := write(ctx)
		outcomeUnknown = outcomeUnknown || isCutOff(err) && !changedNothing(err)
		return err
	})
	if isCutOff(err) && outcomeUnknown {
		return unconfirmedf("it is not known whether %s, and it is safe to run this again: %w", outcome, err)
	}
	return err
}

// awaitPrivate prints each change in the Lockdown's endpoints until none is pending.
func (c *lockdownCommand) awaitPrivate(ctx context.Context) error {
	deadline, shown := time.Now().Add(c.timeout), map[string]string{}
	for {
		var pending, failed []string
		for _, status := range c.lockdown.Status.Endpoints {
			c.sayOnce(shown, status.Name, progress(status))
			switch status.State {
			case v1alpha1.EndpointPending:
				pending = append(pending, status.Name)
			case v1alpha1.EndpointFailed:
				failed = append(failed, status.Name)
			}
		}
		switch {
		case meta.IsStatusConditionTrue(c.lockdown.Status.Conditions, v1alpha1.ConditionReady):
			return nil
		case len(pending) == 0 && len(failed) > 0:
			return unconfirmedf("the Lockdown is stored and repair keeps trying, but a step has failed for %s", strings.Join(failed, ", "))
		case time.Now().After(deadline) || !pause(ctx):
			return unconfirmedf("stopped waiting for %s; the server carries on. Follow it with: %s status", ref(c.lockdown), name)
		}
		if err := c.refreshLockdown(ctx, time.Until(deadline)); apierrors.IsNotFound(err) {
			return fmt.Errorf("someone has deleted %s; see who: %s history", ref(c.lockdown), name)
		} else if err != nil {
			return unconfirmedf("the Lockdown is stored and the server carries on, but its progress cannot be read: %w", err)
		}
	}
}

func (c *lockdownCommand) refreshLockdown(ctx context.Context, timeout time.Duration) error {
	return c.reconnecting(ctx, timeout, func(ctx context.Context) error {
		stored, err := c.reread(ctx, c.lockdown)
		if err == nil {
			c.lockdown, _ = stored.(*v1alpha1.Lockdown)
		}
		return err
	})
}

// sayOnce prints a subject's line if it differs from the last one.
func (c *console) sayOnce(shown map[string]string, subject, line string) {
	if shown[subject] != line {
		shown[subject] = line
		c.sayf("%s", line)
	}
}

// clusterName gives the cluster's domain, if the Lockdown shows it, and the address in use, which may be a proxy's.
func (s *session) clusterName(lockdown *v1alpha1.Lockdown) string {
	address := s.client.RESTClient().Get().URL().Host
	if domain, known := strings.CutPrefix(endpointOf(lockdown, apiEndpoint).Host, "api."); known {
		return fmt.Sprintf("the cluster %s (through %s)", domain, address)
	}
	if config, err := s.flags.ToRESTConfig(); err == nil {
		address = config.Host // A proxy's path may be all that tells clusters apart.
	}
	return "the cluster at " + address
}

func describeLockdown(lockdown *v1alpha1.Lockdown) string {
	return fmt.Sprintf("%q, created by %s at %s", lockdown.Spec.Reason, lockdown.Status.User, timestamp(lockdown.CreationTimestamp))
}
