package incident

import (
	"context"
	"os/exec"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cli"
	"github.com/cloud-ingress/apiserver/pkg/sandbox"
	"github.com/cloud-ingress/apiserver/test/framework"
)

var (
	heading   = regexp.MustCompile(`(?m)^#+ `)
	codeBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	cloudCLI  = regexp.MustCompile(`\b(aws|gcloud) `)
)

// runbookScripts returns each section's commands by its title, without the blocks for a cloud's CLI.
func runbookScripts() map[string]string {
	GinkgoHelper()
	scripts := map[string]string{}
	for _, section := range heading.Split(framework.RepoText("docs", "runbook.md"), -1) {
		title, _, _ := strings.Cut(section, "\n")
		for _, block := range codeBlock.FindAllStringSubmatch(section, -1) {
			if !cloudCLI.MatchString(block[1]) {
				scripts[title] += block[1]
			}
		}
	}
	return scripts
}

var _ = It("the runbook works as written, for the user sre", func(ctx context.Context) {
	scripts, dir := runbookScripts(), GinkgoT().TempDir()
	follow := func(title string, code int) string {
		GinkgoHelper()
		By(title)
		Expect(scripts).To(HaveKey(title))
		shell := exec.CommandContext(ctx, "sh", "-ec", scripts[title])
		shell.Dir, shell.Env = dir, []string{pluginPath, "HOME=" + dir, "KUBECONFIG=" + cluster.Kubeconfig(sandbox.SRE)}
		shell.WaitDelay = time.Second // A stuck kubectl outlives its shell, and holds the output open.
		delete(scripts, title)
		session := framework.StartCommand(shell)
		Eventually(session).Should(gexec.Exit(code))
		return string(session.Out.Contents())
	}
	exposure := func() []bool { return []bool{isOpen(sandbox.API), isOpen(sandbox.Apps)} }
	given(ctx, framework.Example("private.yaml"))
	cluster.As(sandbox.Hive).ApplyReady(framework.Example("public.yaml"))

	Expect(follow("Close a cluster now", cli.ExitDone)).To(MatchRegexp(`api +private +private +Ready`))
	Expect(exposure()).To(HaveEach(BeFalse()))
	follow("Let a responder in", cli.ExitDone)
	Eventually(isOpen).WithArguments(sandbox.AdminAPI).Should(BeTrue())
	Expect(follow("Find who opened it", cli.ExitDone)).To(MatchRegexp(`hive  update \S+  (Done|Pending)\n +api: external \(was internal\)`))
	follow("Reopen", cli.ExitDone)
	Expect(exposure()).To(HaveEach(BeTrue()))

	admin.Must("patch", theStrategy, "--type=json", "-p", `[{"op":"add","path":"/spec/applicationIngress/0/listening","value":"External"}]`)
	admin.Must("annotate", theStrategy, v1alpha1.AnnotationPaused+"=true")
	for _, replica := range cluster.Replicas() {
		replica.Stop(framework.Timeout)
	}
	Expect(plugin(sre, cli.ExitFailed, "status").Stderr).To(ContainSubstring("kubectl cloudingress doctor"))
	Expect(follow("1. Find out why", cli.ExitFailed)).To(And(MatchRegexp(`FAIL +server`), MatchRegexp(`ok +certificate`), MatchRegexp(`ok +credentials`)))
	follow("2. Store the close", 0)
	follow("3. Close the routers", 0)
	facts := strings.Fields(follow("4. Close the API in the cloud", 0))
	Expect(facts).To(HaveExactElements(Not(BeEmpty()), MatchRegexp(`^\w+-\w+-\d$`)))
	infra := facts[0]
	Expect(console().DeleteBalancer(infra + "-ext")).To(Succeed())
	Eventually(exposure).Should(HaveEach(BeFalse()))

	cluster.Cloud.Calls().Reset()
	cluster.StartServer(ctx)
	follow("5. When the server is back", cli.ExitDone)
	Expect(exposure()).To(HaveEach(BeFalse()))
	Expect(cluster.Cloud.Calls().Writes()).NotTo(ContainElement(HaveField("Operation", HavePrefix("Create"))))
	Expect(admin.Field("machines", ".items", "-n", "openshift-machine-api")).To(And(ContainSubstring(infra+"-int"), Not(ContainSubstring(infra+"-ext"))))
	Expect(cluster.As(sandbox.Hive).ApplyRefused(403, framework.Example("public.yaml"))).To(ContainSubstring("closed by hand"))
	Expect(scripts).To(BeEmpty(), "these sections were not followed")
})
