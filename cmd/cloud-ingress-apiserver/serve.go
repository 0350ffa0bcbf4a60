package main

import (
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	logsapi "k8s.io/component-base/logs/api/v1"

	"github.com/cloud-ingress/apiserver/pkg/apiserver"
)

func newServeCommand(name string) *cobra.Command {
	options := apiserver.NewOptions()
	command := &cobra.Command{
		Use:   name,
		Short: "Serve the API that makes a cluster's endpoints public or private",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := options.Validate(); err != nil {
				return err
			}
			if err := logsapi.ValidateAndApply(options.Logs, utilfeature.DefaultFeatureGate); err != nil {
				return err
			}
			// The heap is small and mostly still, so collecting sooner costs little and saves several MiB.
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(50)
			}
			config, err := options.Config(command.Context())
			if err != nil {
				return err
			}
			server, err := config.New()
			if err != nil {
				return err
			}
			return server.Run(command.Context())
		},
	}
	sections := options.Flags()
	for _, section := range sections.Order {
		command.Flags().AddFlagSet(sections.FlagSet(section))
	}
	command.Flags().SortFlags = false
	return command
}

func init() {
	if err := logsapi.AddFeatureGates(utilfeature.DefaultMutableFeatureGate); err != nil {
		panic(err)
	}
}
