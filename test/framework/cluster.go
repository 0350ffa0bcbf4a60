package framework

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/pkg/sandbox"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

// Cluster is a sandbox with helpers that fail the running spec.
type Cluster struct {
	*sandbox.Sandbox
}

// Start starts a sandbox with the server that Build built. It stops when the calling node's scope ends.
// A start costs seconds, so share one wherever Reset is enough.
func Start(ctx context.Context, options sandbox.Options) *Cluster {
	ginkgo.GinkgoHelper()
	options.Dir, options.Server, options.Progress = ginkgo.GinkgoT().TempDir(), Binary(sandbox.ServerName), ginkgo.GinkgoWriter
	started, err := sandbox.Start(ctx, options)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	ginkgo.DeferCleanup(started.Stop)
	return &Cluster{Sandbox: started}
}

// Reaches reports whether a client can connect to an endpoint now.
func (c *Cluster) Reaches(from sim.Client, to sandbox.Endpoint) bool {
	return c.Reach(from, to).Reached
}

// Fail makes every call of a cloud operation go wrong, until Reset or ClearRules.
func (c *Cluster) Fail(operation string, fault sim.Fault) {
	ginkgo.GinkgoHelper()
	gomega.Expect(c.Cloud.Calls().AddRule(sim.Rule{Operation: operation, Fault: fault})).To(gomega.Succeed())
}

// ExpectNoChange checks that an action makes no cloud write, and changes no cloud resource through the cluster either.
func (c *Cluster) ExpectNoChange(ctx context.Context, action func()) {
	ginkgo.GinkgoHelper()
	gomega.Expect(c.Operators.Settle(ctx)).To(gomega.Succeed())
	c.Cloud.Calls().Reset()
	before := c.Cloud.Inventory()
	action()
	gomega.Expect(c.Operators.Settle(ctx)).To(gomega.Succeed())
	gomega.Expect(c.Cloud.Calls().Writes()).To(gomega.BeEmpty())
	gomega.Expect(c.Cloud.Inventory()).To(gomega.BeComparableTo(before))
}

// StartServer starts a replica, and waits until the host serves the API again.
func (c *Cluster) StartServer(ctx context.Context, flags ...string) *sandbox.Replica {
	ginkgo.GinkgoHelper()
	replica, err := c.StartReplica(ctx, flags...)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	gomega.Expect(c.WaitAvailable(ctx)).To(gomega.Succeed())
	return replica
}

// Token returns a token of a ServiceAccount. It creates the account and its namespace if they are missing.
func (c *Cluster) Token(ctx context.Context, namespace, name string) string {
	ginkgo.GinkgoHelper()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	for _, object := range []client.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, account} {
		gomega.Expect(client.IgnoreAlreadyExists(c.Client.Create(ctx, object))).To(gomega.Succeed())
	}
	request := &authenticationv1.TokenRequest{}
	gomega.Expect(c.Client.SubResource("token").Create(ctx, account, request)).To(gomega.Succeed())
	return request.Status.Token
}

// ReportFailure adds the cloud writes and the end of each server's log to the report of a failed spec.
// It goes by the log files, since a server that has crashed is no longer among the replicas.
func (c *Cluster) ReportFailure() {
	if !ginkgo.CurrentSpecReport().Failed() {
		return
	}
	if c.Cloud != nil {
		ginkgo.GinkgoWriter.Println("cloud writes:", c.Cloud.Calls().Writes())
	}
	logs, err := filepath.Glob(filepath.Join(c.LogDir(), sandbox.ServerName+"-*.log"))
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	for _, log := range logs {
		lines := strings.Split(read(log), "\n")
		ginkgo.GinkgoWriter.Printf("%s ends with:\n%s\n", filepath.Base(log), strings.Join(lines[max(0, len(lines)-30):], "\n"))
	}
}
