package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/klog/v2"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/validation"
	"github.com/cloud-ingress/apiserver/pkg/offline"
)

// exitUnconfirmed is the plugin's code for a write that was not seen to take full effect.
const exitUnconfirmed = 3

func newLockdownCommand() *cobra.Command {
	options := offline.NewOptions()
	command := &cobra.Command{
		Use:   "lockdown REASON",
		Short: "Close the API and every router while the server is down",
		Long: `Does what "kubectl cloudingress lockdown" does, with no server: it runs the server's engine on this machine, with a
cluster administrator's rights and the cluster's cloud credentials. The server carries on when it is back.
The flags that describe the cluster default to the arguments of the server's Deployment.

Exit codes: 0 closed; 1 refused, or something is still public; 3 stored, but not seen to take full effect.`,
		Example: `  cloud-ingress-apiserver lockdown "INC-1234: leaked kubeconfig" --as backplane-cluster-admin`,
		Args:    cobra.MinimumNArgs(1),
	}
	findCluster := addConnectionFlags(command.Flags())
	options.AddFlags(command.Flags())
	yes := command.Flags().BoolP("yes", "y", false, "Do not ask for confirmation. Without a terminal it never asks.")
	run := func(ctx context.Context) error {
		config, err := findCluster()
		if err != nil {
			return err
		}
		connection, err := offline.Connect(ctx, config)
		if err != nil {
			return err
		}
		return options.Lockdown(ctx, connection)
	}
	command.Run = func(command *cobra.Command, args []string) {
		options.Reason = validation.ShortenReason(strings.TrimSpace(strings.Join(args, " ")))
		options.Out = command.OutOrStdout()
		if !*yes && term.IsTerminal(int(os.Stdin.Fd())) {
			options.Confirm = confirm
		}
		// The engine's log would bury the progress. -v=1 shows it.
		if !klog.V(1).Enabled() {
			klog.SetLogger(logr.Discard())
		}
		err := run(command.Context())
		if err == nil {
			return
		}
		command.PrintErrln("Error:", normalize.Line(err.Error()))
		if errors.Is(err, offline.ErrUnconfirmed) {
			os.Exit(exitUnconfirmed)
		}
		os.Exit(1)
	}
	return command
}

func confirm(ctx context.Context, question string) bool {
	fmt.Fprintf(os.Stderr, "%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}
