package framework

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/cloud-ingress/apiserver/pkg/sandbox"
)

// Timeout bounds every wait. It is far longer than any should take, even on a busy machine.
const Timeout = 90 * time.Second

// Kubectl runs kubectl as one user, in the server's namespace.
type Kubectl struct {
	cluster *Cluster
	user    sandbox.User
	stdin   string
	env     []string
}

// Result is what a kubectl command printed, and its exit code. Warnings are in Stderr.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// As returns a user's kubectl.
func (c *Cluster) As(user sandbox.User) Kubectl { return Kubectl{cluster: c, user: user} }

// With returns a kubectl that reads the manifest for "-f -".
func (k Kubectl) With(manifest string) Kubectl {
	k.stdin = manifest
	return k
}

// WithEnv returns a kubectl that has more environment variables.
func (k Kubectl) WithEnv(env ...string) Kubectl {
	k.env = slices.Concat(k.env, env)
	return k
}

// Start starts a command, which ends with the spec at the latest.
func (k Kubectl) Start(args ...string) *gexec.Session {
	ginkgo.GinkgoHelper()
	return StartCommand(k.command(context.Background(), args))
}

// StartCommand starts any command, with its output in the spec's log. It ends with the spec at the latest.
func StartCommand(command *exec.Cmd) *gexec.Session {
	ginkgo.GinkgoHelper()
	session, err := gexec.Start(command, ginkgo.GinkgoWriter, ginkgo.GinkgoWriter)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	ginkgo.DeferCleanup(func() { <-session.Kill().Exited })
	return session
}

// Run runs a command that may fail.
func (k Kubectl) Run(args ...string) Result {
	ginkgo.GinkgoHelper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*Timeout)
	defer cancel()
	var stdout, stderr strings.Builder
	command := k.command(ctx, args)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); err != nil {
		gomega.Expect(err).To(gomega.BeAssignableToTypeOf(&exec.ExitError{}))
	}
	ginkgo.GinkgoWriter.Printf("%.2000s%s", stdout.String(), stderr.String())
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: command.ProcessState.ExitCode()}
}

func (k Kubectl) command(ctx context.Context, args []string) *exec.Cmd {
	ginkgo.GinkgoWriter.Printf("%s$ kubectl %s\n", k.user, strings.Join(args, " "))
	command := k.cluster.Kubectl(ctx, k.user, args...)
	command.Stdin = strings.NewReader(k.stdin)
	command.Env = append(command.Env, k.env...)
	return command
}

// Must runs a command that must succeed.
func (k Kubectl) Must(args ...string) Result {
	ginkgo.GinkgoHelper()
	result := k.Run(args...)
	gomega.Expect(result.ExitCode).To(gomega.BeZero(), "kubectl %v:\n%s", args, result.Stderr)
	return result
}

// Refused runs a command that the server must answer with an HTTP code, and returns what the user reads.
func (k Kubectl) Refused(code int, args ...string) string {
	ginkgo.GinkgoHelper()
	// At this level kubectl logs each response's status.
	result := k.Run(append([]string{"-v=6"}, args...)...)
	gomega.Expect(result.ExitCode).NotTo(gomega.BeZero(), "kubectl %v should have been refused", args)
	gomega.Expect(result.Stderr).To(gomega.ContainSubstring(fmt.Sprint(code, " ", http.StatusText(code))))
	return logEntry.ReplaceAllString(result.Stderr, "")
}

// logEntry matches an informational entry of klog, with the JSON that may follow it.
var logEntry = regexp.MustCompile(`(?m)^I\d{4} .*\n(?:  .*\n|\}\]\n)*`)

// Apply applies a manifest, which must be accepted.
func (k Kubectl) Apply(manifest string, flags ...string) Result {
	ginkgo.GinkgoHelper()
	return k.With(manifest).Must(append([]string{"apply", "-f", "-"}, flags...)...)
}

// ApplyRefused applies a manifest, like Refused.
func (k Kubectl) ApplyRefused(code int, manifest string, flags ...string) string {
	ginkgo.GinkgoHelper()
	return k.With(manifest).Refused(code, append([]string{"apply", "-f", "-"}, flags...)...)
}

// ApplyReady applies a manifest and waits until its objects are Ready.
func (k Kubectl) ApplyReady(manifest string) Result {
	ginkgo.GinkgoHelper()
	result := k.Apply(manifest)
	k.With(manifest).WaitReady("-f", "-")
	return result
}

// WaitReady waits until the objects are Ready.
func (k Kubectl) WaitReady(objects ...string) {
	ginkgo.GinkgoHelper()
	k.Must(append([]string{"wait", "--for=condition=Ready", "--timeout=" + Timeout.String()}, objects...)...)
}

// Field returns a field of an object, by a JSONPath such as ".spec.replicas".
func (k Kubectl) Field(object, path string, flags ...string) string {
	ginkgo.GinkgoHelper()
	return k.Must(append([]string{"get", object, "-o", "jsonpath={" + path + "}"}, flags...)...).Stdout
}

// Names lists the names of a resource's objects.
func (k Kubectl) Names(resource string, flags ...string) []string {
	ginkgo.GinkgoHelper()
	return strings.Fields(k.Field(resource, ".items[*].metadata.name", flags...))
}
