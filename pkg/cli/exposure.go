package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// exposureCommand is "private" or "public".
type exposureCommand struct {
	*session
	writeFlags
	request
	yes bool
}

func newPrivate(s *session) *cobra.Command {
	c := &exposureCommand{session: s, request: request{scope: v1alpha1.Internal}}
	command := c.command("private", "Close the API and the listed routers to the internet")
	command.Example = `  # Close everything now, and keep it closed
  kubectl cloudingress private --hold "leaked kubeconfig"

  # See what closing one router would take
  kubectl cloudingress private --router default --dry-run`
	command.Flags().StringVar(&c.hold, "hold", "", "Close as an emergency, and refuse every write that would reopen, Hive's too, for this `REASON`")
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		// "--hold --yes" would otherwise take the flag for its reason.
		if c.hold = strings.TrimSpace(c.hold); command.Flags().Changed("hold") && (c.hold == "" || strings.HasPrefix(c.hold, "-")) {
			return errors.New(`--hold needs a reason, as in --hold "leaked kubeconfig"`)
		}
		return nil
	}
	return command
}

func newPublic(s *session) *cobra.Command {
	c := &exposureCommand{session: s, request: request{scope: v1alpha1.External}}
	command := c.command("public", "Open the API and the listed routers to the internet")
	command.Example = `  # Open the API and the default router, and leave other routers as they are
  kubectl cloudingress public --api --router default`
	return command
}

func (c *exposureCommand) command(use, short string) *cobra.Command {
	command := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions, RunE: c.runs(c.run),
		Long: short + ".\n\nWithout --api or --router, it acts on the API and on every router that a PublishingStrategy lists.",
	}
	c.addTo(command)
	command.Flags().BoolVar(&c.api, "api", false, "Act on the API")
	command.Flags().StringSliceVar(&c.routers, "router", nil, "Act on the router with this `NAME`; repeat it for more")
	command.Flags().BoolVarP(&c.yes, "yes", "y", false, "Do not ask for confirmation")
	complete(command, "router", c.completeFrom(inventory.routerNames))
	return command
}

func (c *exposureCommand) run(ctx context.Context, _ []string) error {
	found, err := c.list(ctx)
	if err != nil {
		return err
	}
	edits, err := c.editsFor(ctx, c.request, found)
	if err != nil {
		return err
	}
	change := &change{session: c.session, writeFlags: c.writeFlags, edits: edits, planned: true, ask: !c.yes, emergency: c.hold != "", advise: c.advise}
	if c.scope == v1alpha1.Internal && edits[len(edits)-1].touchesAPI() {
		change.caution = "Closing the API may cut this connection. " + wayBack(found)
	}
	if c.knownOnOldCRDs(ctx) {
		err = change.runOnOldCRDs(ctx)
	} else {
		err = change.run(ctx)
	}
	if change.caution != "" && edits[len(edits)-1].outOfReach {
		return fmt.Errorf("%w\nThat is expected if the API has closed. %s", err, wayBack(found))
	}
	return err
}

func (e *edit) touchesAPI() bool { return slices.Contains(e.endpoints, apiEndpoint) }

// wayBack says how to reach a private cluster.
func wayBack(found inventory) string {
	for _, scheme := range found.schemes {
		for _, status := range scheme.Status.Endpoints {
			if status.WantedScope != "" && status.Host != "" {
				return fmt.Sprintf("From an allowed address, reconnect with: %s status --server https://%s:6443", name, status.Host)
			}
		}
	}
	return "There is no admin endpoint, so reconnect from the cluster's own network."
}

func (c *exposureCommand) advise(object v1alpha1.Object) {
	switch held := v1alpha1.HoldReason(object) != ""; {
	case c.scope == v1alpha1.External:
		if isHives(object) {
			c.sayf("Hive manages %s, and will put back what its SyncSet says at the next sync.", ref(object))
		}
	case held:
		c.sayf("%s is on hold: nobody, Hive included, can reopen it before: %s release", ref(object), name)
	default:
		c.warnf("%s is not on hold, so Hive will reopen it at the next sync if a SyncSet says public. To stop that: %s private --hold REASON", ref(object), name)
	}
}
