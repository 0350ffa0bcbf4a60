package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/validation"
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
	command.Flags().StringVar(&c.hold, "hold", "",
		"Close as an emergency, and refuse every write that would reopen, Hive's too, for this `REASON`")
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		// "--hold --yes" would otherwise take the flag for its reason.
		c.hold = validation.ShortenReason(strings.TrimSpace(c.hold))
		if command.Flags().Changed("hold") && (c.hold == "" || strings.HasPrefix(c.hold, "-")) {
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
  kubectl cloudingress public --api --router default

  # Open the API to the office alone
  kubectl cloudingress public --api --from 192.0.2.0/24,198.51.100.7`
	command.Flags().StringSliceVar(&c.from, "from", nil,
		"Let only these `CIDRs` reach the API, in place of any list that it has; \""+anywhere+"\" removes the list")
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		if !command.Flags().Changed("from") {
			return nil
		}
		return c.parseFrom()
	}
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
	reachable, beyond, err := c.withinReach(ctx, c.request, found)
	if err != nil {
		return err
	}
	edits, err := c.editsFor(ctx, reachable, found)
	if err != nil {
		return err
	}
	if err := c.checkListIsKept(ctx, c.request, found); err != nil {
		return err
	}
	change := &change{
		session:    c.session,
		writeFlags: c.writeFlags,
		edits:      edits,
		planned:    true,
		ask:        !c.yes,
		emergency:  c.hold != "",
		advise:     c.advise,
	}
	closes := c.scope == v1alpha1.Internal
	if closes && reachable.api {
		change.caution = "Closing the API may cut this connection. " + wayBack(found)
	}
	if len(c.from) > 0 {
		change.caution = "If you are not on the list, this may cut your connection. " + wayBack(found)
	}
	if c.knownOnOldCRDs(ctx) {
		return change.runOnOldCRDs(ctx)
	}
	err = change.run(ctx)
	cutOff := slices.ContainsFunc(edits, func(e *edit) bool { return e.outOfReach })
	if cutOff && change.caution != "" {
		err = fmt.Errorf("%w\nThat is expected if the API has closed. %s", err, wayBack(found))
	}
	switch {
	case !closes || c.isDryRun() || err != nil && exitCode(err) != ExitUnconfirmed:
		return err
	case cutOff:
		c.warnf("other ways in may be open. Once reconnected, run this command again, and then: %s verify --closed", name)
	default:
		beyond = c.nameWhatIsOpen(ctx, edits, beyond)
	}
	if len(beyond) > 0 {
		return errors.Join(err, cannotChange(beyond, c.scope))
	}
	return err
}

// lagTimeout is how long the cloud may go on listing a balancer that it has deleted before that is reported.
const lagTimeout = 3 * time.Second

// nameWhatIsOpen tells the user what is still open after a close.
// It returns those of the given routers that are not seen to be closed.
func (c *exposureCommand) nameWhatIsOpen(ctx context.Context, edits []*edit, routers []string) []string {
	answer, err := c.settledReview(ctx, lagTimeout, func(found v1alpha1.Entrance) bool {
		return isOpen(found) && slices.ContainsFunc(edits, func(e *edit) bool {
			return slices.Contains(e.endpoints, found.Name) && endpointOf(e.object, found.Name).State == v1alpha1.EndpointReady
		})
	})
	if err != nil {
		c.warnf("other ways in were not checked, and may be open: %v", err)
		return routers
	}
	if open := stillOpen(answer.Status.Entrances); len(open) > 0 {
		c.warnf("the cluster is not known to be closed. %s. For more: %s verify --closed", strings.Join(open, ". "), name)
	}
	return slices.DeleteFunc(routers, func(router string) bool {
		return slices.ContainsFunc(answer.Status.Entrances, func(e v1alpha1.Entrance) bool {
			return e.Name == routerPrefix+router && !isOpen(e) && !hasUnknownScope(e)
		})
	})
}

// wayBack says how to reach a private cluster. The API's certificate need not cover an admin endpoint's name.
func wayBack(found inventory) string {
	var commands []string
	for _, host := range found.adminHosts() {
		commands = append(commands, name+" status "+throughAdmin(host))
	}
	if len(commands) == 0 {
		return "There is no admin endpoint, so reconnect from the cluster's own network."
	}
	return "From an allowed address, reconnect with: " + strings.Join(commands, ", or with: ")
}

// throughAdmin gives the flags that reach the API through an admin endpoint.
func throughAdmin(host string) string {
	_, domain, _ := strings.Cut(host, ".")
	return fmt.Sprintf("--server https://%s:6443 --tls-server-name api.%s", host, domain)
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
		c.warnf("%s is not on hold, so Hive will reopen it at the next sync if a SyncSet says public. "+
			"To stop that: %s private --hold REASON", ref(object), name)
	}
}
