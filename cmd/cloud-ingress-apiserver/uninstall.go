package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/cloud-ingress/apiserver/pkg/migrate"
)

func newUninstallCommand() *cobra.Command {
	var options migrate.Options
	command := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove the server, and leave every endpoint as it is",
		Long: `Removes the APIService first, so that no namespace gets stuck, and then the server and its rights.
The stored objects are kept, paused. If it is interrupted, run it again.`,
	}
	runJob(command, &options, func(ctx context.Context, job *migrate.Job) error { return job.Uninstall(ctx) })
	command.Flags().BoolVar(&options.Force, "force", false, "Go on despite a hold, unfinished work, or temporary access that would never end.")
	return command
}
