package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

func (c *choice) String() string { return *c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("must be %s", strings.Join(c.allowed, " or "))
	}
	*c.value = value
	return nil
}

// writeFlags are those of every command that writes.
type writeFlags struct {
	dryRun  string
	wait    bool
	timeout time.Duration
}

const dryRunOnServer = "server"

func (f *writeFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.VarPF(&choice{&f.dryRun, []string{dryRunOnServer, "none"}}, "dry-run", "",
		"Show the server's plan, and change nothing").NoOptDefVal = dryRunOnServer
	flags.BoolVar(&f.wait, "wait", true, "Show progress until the endpoints are Ready")
	flags.DurationVar(&f.timeout, "timeout", 10*time.Minute,
		"How long to wait for the endpoints to be Ready. A lost connection is retried for as long, up to "+
			reconnectTimeout.String())
}

func (f *writeFlags) isDryRun() bool { return f.dryRun == dryRunOnServer }

// complete panics if there is no such flag.
func complete(command *cobra.Command, flag string, with cobra.CompletionFunc) {
	if err := command.RegisterFlagCompletionFunc(flag, with); err != nil {
		panic(err)
	}
}

func (s *session) completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	config, _ := s.flags.ToRawKubeConfigLoader().RawConfig()
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}

// completeFrom offers words from the stored objects, or none if they cannot be read.
func (s *session) completeFrom(words func(inventory) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		var found inventory
		if s.connect() == nil {
			found, _ = s.list(quietly(command.Context()))
		}
		return words(found), cobra.ShellCompDirectiveNoFileComp
	}
}
