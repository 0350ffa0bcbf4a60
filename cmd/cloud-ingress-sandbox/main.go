// Command cloud-ingress-sandbox runs a local cluster to try cloud-ingress-apiserver on.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/cloud-ingress/apiserver/pkg/version"
)

func main() {
	log.SetLogger(klog.Background())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newRootCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:          "cloud-ingress-sandbox",
		Short:        "A local cluster to try cloud-ingress-apiserver on, with no cloud account and no container engine",
		SilenceUsage: true,
	}
	root.SetOut(os.Stdout)
	root.AddCommand(newUpCommand(), newDemoCommand(), newReachCommand(), newFaultCommand(), newCallsCommand(), version.NewCommand())
	return root
}

func addDirFlag(flags *pflag.FlagSet, dir *string) {
	flags.StringVar(dir, "dir", ".sandbox", "the sandbox's directory, for its kubeconfigs, logs and state")
}
