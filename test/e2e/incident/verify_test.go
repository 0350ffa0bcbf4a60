package incident

import (
	"context"
	"io"
	"net/http"
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cli"
	"github.com/cloud-ingress/apiserver/pkg/sandbox"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	"github.com/cloud-ingress/apiserver/test/framework"
)

// Without the marker, kubectl 1.32 takes this for JSON.
const sideDoor = `---
{apiVersion: v1, kind: Service, metadata: {name: side-door, namespace: default},
  spec: {type: LoadBalancer, ports: [{port: 443}], loadBalancerSourceRanges: [203.0.113.0/24]}}`

// firstRelease hides the kinds that the server's first release lacks.
func firstRelease(w http.ResponseWriter, r *http.Request, next http.Handler) {
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, v1alpha1.ExposureReviews), strings.HasSuffix(path, v1alpha1.Lockdowns):
		http.Error(w, "no role has this resource", http.StatusForbidden)
	case strings.HasSuffix(path, v1alpha1.SchemeGroupVersion.String()):
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"resources": [{"name": "apischemes/history"}]}`)
	default:
		next.ServeHTTP(w, r)
	}
}

var _ = Describe("on a cluster whose router is left to OpenShift, with someone's public Service", Ordered, func() {
	var viewer framework.Kubectl

	// closeAsAdvised runs the command that verify gives for an entrance.
	closeAsAdvised := func(entrance string) {
		GinkgoHelper()
		var found v1alpha1.Entrance
		answer := decode[v1alpha1.ExposureReview](plugin(viewer, cli.ExitFailed, "verify", "--closed", "-o", "json").Stdout)
		Expect(answer.Status.Entrances).To(ContainElement(HaveField("Name", entrance), &found))
		admin.Must(strings.Fields(strings.ReplaceAll(found.CloseWith, "'", ""))[1:]...)
	}

	BeforeAll(func(ctx context.Context) {
		viewer = cluster.As(sandbox.DedicatedAdmin).WithEnv(pluginPath)
		given(ctx, strings.Replace(framework.Example("public.yaml"), "metadata:\n", "metadata:\n  labels: {legacy-ingress-support: \"false\"}\n", 1))
		admin.With(sideDoor).Must("create", "-n", "default", "-f", "-")
		DeferCleanup(func() { admin.Must("delete", "-n", "default", "service", "side-door") })
	})

	It("private closes the API, names the rest, and fails", func(ctx context.Context) {
		watching, stop := context.WithCancel(ctx)
		defer stop()
		watched := gbytes.NewBuffer()
		go cli.Run(watching, []string{"status", "--watch", "--kubeconfig", cluster.Kubeconfig(sandbox.SRE)},
			genericiooptions.IOStreams{Out: watched, ErrOut: watched})
		Eventually(watched).Should(gbytes.Say(`api +public +public`))

		Expect(plugin(sre, cli.ExitFailed, "private", "--yes", "--hold", "leak").Stderr).To(And(
			ContainSubstring("Public: ingress/default, service/default/side-door."), ContainSubstring("lockdown REASON")))
		Expect([]bool{isOpen(sandbox.API), isOpen(sandbox.Apps)}).To(Equal([]bool{false, true}))
		Eventually(watched).Should(gbytes.Say(
			`(?s)api +private +private.*ingress/default +- +public +Unmanaged.*Public: ingress/default, service/default/side-door\nRead from`))
	})

	It("the older commands work without reviews, and say what they cannot know", func() {
		through := relay(firstRelease)
		Expect(plugin(sre, cli.ExitDone, append(through, "status")...).Stdout).To(And(
			MatchRegexp(`api +private +private +Ready`), ContainSubstring("were not checked"), ContainSubstring("last changed at")))
		Expect(plugin(sre, cli.ExitDone, append(through, "private", "--api", "--yes")...).Stderr).To(ContainSubstring("were not checked"))
		Expect(plugin(sre, cli.ExitFailed, append(through, "verify")...).Stderr).To(ContainSubstring("upgrade"))
	})

	It("verify passes as closed only once its own advice has been followed", func() {
		Expect(plugin(viewer, cli.ExitDone, "verify").Stdout).To(ContainSubstring("Public: ingress/default, service/default/side-door."))
		closeAsAdvised("service/default/side-door")
		closeAsAdvised("ingress/default")
		Eventually(isOpen).WithArguments(sandbox.Apps).Should(BeFalse())
		Eventually(func() int { return viewer.Run("cloudingress", "verify", "--closed").ExitCode }).Should(BeZero())
		plugin(sre, cli.ExitDone, "private", "--yes")
	})

	It("doctor sees that the API's certificate does not cover an admin endpoint", func() {
		admin.ApplyReady(framework.Scheme("uncovered", "{enabled: true, dnsName: sre-api, allowedCIDRBlocks: ["+requiredRange+"]}"))
		Expect(plugin(viewer, cli.ExitDone, "doctor").Stdout).To(And(
			MatchRegexp(`ok +admin names .*rh-api`), MatchRegexp(`warn +admin names .*sre-api.*\n.*--tls-server-name api\.`)))
		admin.Must("delete", "apischemes/uncovered")
	})

	It("verify does not pass what it cannot read", func() {
		cluster.Fail("DescribeLoadBalancers", sim.Deny)
		Expect(plugin(viewer, cli.ExitFailed, "verify").Stderr).To(ContainSubstring("unknown: api"))
	})
})

var _ = It("a Lockdown shows in status, verify and the metrics, and keeps the server from being removed", func(ctx context.Context) {
	given(ctx, framework.APIStrategy(v1alpha1.External))
	sre.With(`{"apiVersion": "`+v1alpha1.SchemeGroupVersion.String()+`", "kind": "Lockdown", "metadata": {"name": "inc"}, "spec": {"reason": "leak"}}`).
		Must("create", "-f", "-")
	sre.WaitReady("lockdown/inc")
	Expect(plugin(sre, cli.ExitDone, "status").Stdout).To(And(
		MatchRegexp(`api +public +private +LockedDown`), MatchRegexp(`ingress/default +private +private +Ready`),
		MatchRegexp(`lockdown/inc: "leak", by .*:sre`), Not(ContainSubstring("Public:"))))
	Expect(plugin(sre, cli.ExitDone, "verify", "--closed").Stdout).To(ContainSubstring("Locked down by: inc."))
	Expect(plugin(admin, cli.ExitFailed, "public", "--yes").Stderr).To(ContainSubstring("cloudingress reopen"))

	Expect(scrape()).To(And(ContainElements(
		HavePrefix(`cloud_ingress_lockdown_timestamp_seconds{object="lockdowns/inc"} `),
		`cloud_ingress_endpoint_public{endpoint="ingress/default",object="lockdowns/inc"} 0`,
		`cloud_ingress_endpoint_state{endpoint="api",object="`+theStrategy+`",state="LockedDown"} 1`,
	), Not(ContainElement(MatchRegexp(`^cloud_ingress_object_degraded.* 1$`)))))
	Eventually(scrape).ShouldNot(ContainElement(HavePrefix("cloud_ingress_endpoint_dirty_timestamp_seconds")))

	for _, args := range [][]string{{"uninstall"}, {"migrate", "--rollback"}} {
		args = append(args, "--force", "--dry-run", "--kubeconfig", cluster.Kubeconfig(sandbox.Admin))
		said, err := exec.CommandContext(ctx, framework.Binary(sandbox.ServerName), args...).CombinedOutput()
		Expect(err).To(HaveOccurred())
		Expect(string(said)).To(ContainSubstring(`closed by the Lockdown inc ("leak")`))
	}
})
