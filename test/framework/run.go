package framework

import (
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// Run runs the package's specs, with Timeout as the bound of every Eventually.
func Run(t *testing.T, name string) {
	t.Helper()
	ctrllog.SetLogger(ginkgo.GinkgoLogr)
	gomega.RegisterFailHandler(ginkgo.Fail)
	gomega.SetDefaultEventuallyTimeout(Timeout)
	gomega.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	// Otherwise a wait that is given a context lasts until the suite is interrupted.
	gomega.EnforceDefaultTimeoutsWhenUsingContexts()
	ginkgo.RunSpecs(t, name)
}
