package migrate

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/cli"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/sandbox"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/awssim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	"github.com/cloud-ingress/apiserver/test/framework"
)

const (
	theScheme   = framework.TheScheme
	theStrategy = framework.TheStrategy
	oldOperator = "deployment/cloud-ingress-operator"
	apiService  = "apiservice/" + sandbox.APIServiceName
	savedCopy   = "configmap/cloud-ingress-apiserver-migration"
	pausedField = `.metadata.annotations.cloudingress\.managed\.openshift\.io/paused`
	hiveLabel   = `hive.openshift.io/managed: "true"`
	idle        = "{enabled: false, dnsName: idle, allowedCIDRBlocks: []}"
)

func strategy(name, api string, labels ...string) string {
	routers := fmt.Sprintf("[{default: true, dnsName: apps.%s, listening: external, certificate: {}}]", cluster.Domain())
	return framework.Strategy(name, "{defaultAPIServerIngress: {listening: "+api+"}, applicationIngress: "+routers+"}", labels...)
}

func hiveManifests() string {
	return framework.Scheme("rh-api", "{enabled: true, dnsName: rh-api, allowedCIDRBlocks: [192.0.2.0/24]}", hiveLabel) + strategy("publishingstrategy", "external", hiveLabel)
}

func expectOpenAPI() {
	GinkgoHelper()
	host, err := discovery.NewDiscoveryClientForConfig(cluster.Config(sandbox.Admin))
	Expect(err).NotTo(HaveOccurred())
	Eventually(func() (paths []string, err error) {
		document, err := host.OpenAPISchema()
		for _, path := range document.GetPaths().GetPath() {
			paths = append(paths, path.GetName())
		}
		return paths, err
	}).Should(And(ContainElement(HaveSuffix("/v1alpha1/apischemes")), Not(ContainElement(ContainSubstring(".io/migration/")))))
}

func expectOldOperatorInCharge() {
	GinkgoHelper()
	Expect(kubectl.Field(apiService, ".spec.service")).To(BeEmpty())
	Expect(kubectl.Field(oldOperator, ".spec.replicas")).To(Equal("3"))
	Expect(kubectl.Field("service/cloud-ingress-operator", ".spec.selector")).To(MatchJSON(`{"name":"cloud-ingress-operator"}`))
	Expect(kubectl.Names("storedobjects")).To(BeEmpty())
}

func awaitCleanLedger(ctx context.Context) {
	Eventually(func() (*storagev1.Ledger, error) { return publish.ReadLedger(ctx, cluster.Client) }).Should(HaveField("Dirty", BeEmpty()))
}

// plugin runs the plugin through kubectl, and checks its exit code.
func plugin(code int, args ...string) framework.Result {
	GinkgoHelper()
	result := kubectl.WithEnv("PATH=" + filepath.Dir(framework.Binary("kubectl-cloudingress"))).Run(append([]string{"cloudingress"}, args...)...)
	Expect(result.ExitCode).To(Equal(code), result.Stdout+result.Stderr)
	return result
}

// displaced returns the copies that were kept of a stored object.
func displaced(resource, name string) (copies []string) {
	GinkgoHelper()
	var files map[string]string
	Expect(json.Unmarshal([]byte(kubectl.Field(savedCopy, ".data")), &files)).To(Succeed())
	for key, manifest := range files {
		if strings.HasPrefix(key, strings.Join([]string{"stored", resource, sandbox.Namespace, name, ""}, "_")) {
			copies = append(copies, manifest)
		}
	}
	return copies
}

// The specs follow one cluster through its life.
var _ = Describe("A cluster that runs the old operator", Ordered, func() {
	beforeTheMigration(sandbox.AWS)

	It("needs no record from Hive once its label is removed", func(ctx context.Context) {
		kubectl.Must("label", "namespace", sandbox.Namespace, "hive.openshift.io/managed-")
		migrate("--dry-run", "--as=backplane-cluster-admin").writesNothing(ctx)
	})

	It("is not touched without the rights, or while an installer would undo the work", func(ctx context.Context) {
		Expect(migrate("--kubeconfig=" + cluster.Kubeconfig(sandbox.SRE)).isRefused(ctx)).To(ContainSubstring("patch apiservices"))
		Expect(migrate("--rollback").isRefused(ctx)).To(ContainSubstring("no migration to roll back"))
		// The garbage collector leaves alone what is owned by a kind that it does not know.
		kubectl.Must("patch", oldOperator, "-p", `{"metadata":{"ownerReferences":[{"apiVersion":"operators.coreos.com/v1alpha1","kind":"ClusterServiceVersion","name":"old","uid":"1"}]}}`)
		Expect(migrate().isRefused(ctx)).To(ContainSubstring("the ClusterServiceVersion old owns the Deployment"))
		kubectl.Must("patch", oldOperator, "--type=merge", "-p", `{"metadata":{"ownerReferences":null}}`)
	})

	It("gets a dry run, which would pause only what cannot be compared", func(ctx context.Context) {
		Expect(migrate("--dry-run").writesNothing(ctx)).To(And(
			ContainSubstring("would import "+theScheme+"\n"), ContainSubstring("would import "+theStrategy+"\n"), ContainSubstring("would delete the CRD")))
		cluster.Fail("DescribeLoadBalancers", sim.Deny)
		DeferCleanup(cluster.Cloud.Calls().ClearRules)
		Expect(migrate("--dry-run").writesNothing(ctx)).To(And(ContainSubstring(theStrategy+", paused"), ContainSubstring("api: could not read its state")))
	})

	It("gets its API back if the server does not answer, and can roll back from there", func(ctx context.Context) {
		wrong := httptest.NewServer(nil)
		DeferCleanup(wrong.Close)
		port := netip.MustParseAddrPort(wrong.Listener.Addr().String()).Port()
		cluster.ExpectNoChange(ctx, func() {
			// The timeout bounds every wait, so on a busy machine an earlier one may give up. The next run resumes there.
			Eventually(migrate(fmt.Sprint("--service-port=", port), "--timeout=3s").fails).WithContext(ctx).Should(ContainSubstring("The old CRDs serve the API again"))
			migrate("--rollback").succeeds(ctx)
		})
		expectOldOperatorInCharge()
		Expect(kubectl.Field(theScheme, ".metadata.finalizers[0]")).To(Equal(v1alpha1.LegacyFinalizer))
	})

	It("is migrated though killed at every write, and loses none of Hive's", func(ctx context.Context) {
		hive.Apply(framework.Scheme("deleted-late", idle) + framework.Scheme("changed-late", idle))
		uid := kubectl.Field(theScheme, ".metadata.uid")
		run := migrate()
		run.beforeSwitch = func() {
			hive.Must("delete", "apischemes/deleted-late")
			hive.Apply(framework.Scheme("created-late", idle) + framework.Scheme("changed-late", "{enabled: true, dnsName: late, allowedCIDRBlocks: [192.0.2.0/24]}"))
		}
		cluster.ExpectNoChange(ctx, func() {
			run.survivesKills(ctx)
			kubectl.WaitReady(theScheme, theStrategy)
			Eventually(func() string { return kubectl.Field("apischemes/changed-late", ".status.endpoints[0].state") }).Should(Equal("Drifted"))
		})
		Expect(kubectl.Names("apischemes")).To(ConsistOf("rh-api", "changed-late", "created-late"))
		Expect(kubectl.Field(theScheme, ".metadata.uid}{.metadata.finalizers}{"+pausedField)).To(Equal(uid))
		Expect(kubectl.Field(theStrategy, pausedField)).To(BeEmpty())
		Expect(kubectl.Names("crds")).NotTo(ContainElement(MatchRegexp(`^\w+\.cloudingress\.`)))
		Expect(kubectl.Field(oldOperator, ".spec.replicas")).To(Equal("0"))
		Expect(kubectl.Field("service/cloud-ingress-operator", ".spec.selector")).To(MatchJSON(`{"app.kubernetes.io/name":"cloud-ingress-apiserver"}`))
		expectOpenAPI()
		Eventually(func() string { return kubectl.Run("explain", "apischemes.spec").Stdout }).Should(ContainSubstring("temporaryAccess"))
		kubectl.Must("delete", "apischemes/changed-late", "apischemes/created-late")
	})

	It("gets no write from Hive's next apply", func(ctx context.Context) {
		Expect(cluster.WaitAvailable(ctx)).To(Succeed())
		requests := hive.Apply(hiveManifests(), "-v=6").Stderr
		Expect(requests).To(And(MatchRegexp(`GET.*/apischemes/rh-api`), Not(MatchRegexp(`PATCH|POST|PUT|DELETE`))))
	})

	afterTheMigration(sandbox.AWS)

	It("is backed up and restored as the manual says", func(ctx context.Context) {
		awaitCleanLedger(ctx)
		const identity = ".metadata.uid}{.metadata.annotations}{.spec"
		before := kubectl.Field(theScheme, identity)
		history := kubectl.Field("ledgers/cluster", ".history")
		cluster.ExpectNoChange(ctx, func() {
			backup := kubectl.Must("get", "ledgers."+storagev1.GroupName+",storedobjects."+storagev1.GroupName, "-o", "yaml").Stdout
			hive.Must(append([]string{"delete", "--all", storageResources}, asMaster...)...)
			Expect(kubectl.Names("cloudingress")).To(BeEmpty())
			hive.With(backup).Must(append([]string{"create", "-f", "-"}, asMaster...)...)
			kubectl.WaitReady(theScheme, theStrategy)
		})
		Expect(kubectl.Field(theScheme, identity)).To(Equal(before))
		Expect(kubectl.Field("ledgers/cluster", ".history")).To(And(Equal(history), Not(BeEmpty())))
	})

	It("is not rolled back or uninstalled while on hold", func(ctx context.Context) {
		kubectl.Must("annotate", theScheme, v1alpha1.AnnotationHold+"=incident")
		Expect(migrate("--rollback").isRefused(ctx)).To(ContainSubstring(`is on hold ("incident")`))
		Expect(uninstall().isRefused(ctx)).To(ContainSubstring(`is on hold ("incident")`))
		Expect(migrate("--rollback", "--force", "--dry-run").writesNothing(ctx)).To(And(ContainSubstring("forced: "), ContainSubstring("would copy "+theScheme)))
		kubectl.Must("annotate", theScheme, v1alpha1.AnnotationHold+"-")
	})

	It("is not uninstalled while someone is let in for a while", func(ctx context.Context) {
		plugin(cli.ExitDone, "allow", "198.51.100.7", "--for=1h", "--reason=on call")
		awaitCleanLedger(ctx)
		Expect(uninstall().isRefused(ctx)).To(ContainSubstring("lets in 198.51.100.7/32 until"))
		Expect(uninstall("--force", "--dry-run").writesNothing(ctx)).To(ContainSubstring("forced: " + theScheme + " lets in"))
		migrate("--rollback", "--dry-run").writesNothing(ctx)
		kubectl.Must("patch", theScheme, "--type=merge", "-p", `{"spec":{"temporaryAccess":null}}`)
		kubectl.WaitReady(theScheme)
		awaitCleanLedger(ctx)
	})

	It("loses no held object when its APIService is deleted and the old CRDs are put back", func(ctx context.Context) {
		kubectl.Must("annotate", theScheme, v1alpha1.AnnotationHold+"=incident")
		awaitCleanLedger(ctx)
		kubectl.Must("delete", apiService)
		crds := slices.DeleteFunc(strings.Split(framework.Fixture("old-operator.yaml"), "---\n"), func(document string) bool {
			return !strings.Contains(document, "kind: CustomResourceDefinition")
		})
		kubectl.Apply(strings.Join(crds, "---\n"), "--validate=false")
		Eventually(func() int { return hive.With(hiveManifests()).Run("apply", "--validate=false", "-f", "-").ExitCode }).Should(BeZero())
		Expect(migrate("--rollback").isRefused(ctx)).To(ContainSubstring(`is on hold ("incident")`))
		Expect(migrate().isRefused(ctx)).To(ContainSubstring(`is on hold ("incident")`))
		migrate("--force").succeeds(ctx)
		Expect(displaced("apischemes", "rh-api")).To(ContainElement(ContainSubstring("hold: incident")))
		kubectl.WaitReady(theScheme, theStrategy)
	})

	It("is rolled back though killed at every write, with its current objects in the old operator's words", func(ctx context.Context) {
		kubectl.ApplyReady(framework.Strategy("publishingstrategy", `{defaultAPIServerIngress: {listening: External}, applicationIngress: [{default: true, dnsName: "*.apps"}]}`))
		kubectl.Apply(framework.Scheme("deleted-late", "{enabled: false}"))
		awaitCleanLedger(ctx)
		run := migrate("--rollback")
		run.beforeSwitch = func() {
			scheme := &v1alpha1.APIScheme{}
			scheme.Namespace, scheme.Name = sandbox.Namespace, "rh-api"
			Expect(cluster.Client.Patch(ctx, scheme, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"late":"yes"}}}`)))).To(Succeed())
			scheme.Name = "deleted-late"
			Expect(cluster.Client.Delete(ctx, scheme)).To(Succeed())
		}
		cluster.ExpectNoChange(ctx, func() { Expect(run.survivesKills(ctx)).To(ContainSubstring("rewritten for the old operator")) })
		expectOldOperatorInCharge()
		Expect(kubectl.Names("apischemes")).To(ConsistOf("rh-api"))
		Expect(displaced("publishingstrategies", "publishingstrategy")).To(ContainElement(ContainSubstring("listening: External")))
		Expect(kubectl.Field(theScheme, ".metadata.labels.late")).To(Equal("yes"))
		Expect(kubectl.Field(theStrategy, ".spec")).To(MatchJSON(fmt.Sprintf(
			`{"defaultAPIServerIngress":{"listening":"external"},"applicationIngress":[{"default":true,"dnsName":"apps.%s","certificate":{}}]}`, cluster.Domain())))
		expectOpenAPI()
		Expect(strings.Count(kubectl.Must("get", "--raw=/openapi/v2").Stdout, "temporaryAccess")).To(BeZero())
	})

	It("is promised nothing by the plugin that the old operator would not do", func() {
		Expect(plugin(cli.ExitFailed, "allow", "198.51.100.7", "--reason=on call").Stderr).To(ContainSubstring("drop temporary access"))
		Expect(plugin(cli.ExitFailed, "doctor").Stdout).To(And(MatchRegexp(`unknown +cloud reads`), MatchRegexp(`unknown +drift`)))
		closed := plugin(cli.ExitUnconfirmed, "private", "--api", "--yes", "--hold=leak")
		Expect(closed.Stderr).To(And(ContainSubstring("cloud-ingress-operator serves"), ContainSubstring("no hold is enforced"), ContainSubstring("cannot be confirmed")))
		Expect(closed.Stdout).NotTo(ContainSubstring("is on hold"))
		Expect(kubectl.Field(theStrategy, ".spec.defaultAPIServerIngress.listening")).To(Equal("internal"))
		plugin(cli.ExitDone, "release")
		plugin(cli.ExitUnconfirmed, "public", "--api", "--yes")
	})

	It("is migrated with all that the old operator leaves behind, and nothing is corrected by surprise", func(ctx context.Context) {
		aws, _ := cluster.Cloud.(*awssim.Cluster)
		Expect(aws.Console().RecreateExternal(false)).To(Succeed())
		Expect(migrate("--dry-run").writesNothing(ctx)).To(And(ContainSubstring(theStrategy+", paused"), ContainSubstring("repair would add a listener")))

		Expect(aws.Console().RecreateExternal(true)).To(Succeed())
		kubectl.Must("patch", theScheme, "--type=merge", "-p", `{"spec":{"managementAPIServerIngress":{"enabled":false}}}`)
		kubectl.Apply(strategy("misspelt", "interal") + strategy("second", "internal"))
		kubectl.Apply(framework.Scheme("elsewhere", idle), "-n", "default")
		var output string
		cluster.ExpectNoChange(ctx, func() {
			output = migrate().succeeds(ctx)
			kubectl.Must("wait", "--for=condition=Degraded", "--timeout="+framework.Timeout.String(), theStrategy)
		})
		for _, line := range []string{
			"import " + theStrategy + ", paused", "api: repair would point api.", "is in one zone only",
			"set aside publishingstrategies/misspelt: spec.defaultAPIServerIngress.listening",
			"set aside publishingstrategies/second: api is already claimed by " + theStrategy,
			"set aside apischemes/elsewhere: it is in the namespace default",
			"is live, though no enabled APIScheme claims it", "ControlPlaneMachineSet is Inactive", "the next apply will change it",
		} {
			Expect(output).To(ContainSubstring(line))
		}
		Expect(kubectl.Names("cloudingress", "-A")).To(ConsistOf("rh-api", "publishingstrategy"))
		Expect(kubectl.Field(savedCopy, ".data.publishingstrategies_"+sandbox.Namespace+"_misspelt")).To(ContainSubstring("listening: interal"))
	})

	It("has the objects that were set aside in a rollback's plan, until their kind changes", func(ctx context.Context) {
		Expect(migrate("--rollback", "--dry-run").writesNothing(ctx)).To(And(
			ContainSubstring("would copy publishingstrategies/misspelt"), ContainSubstring("would copy apischemes/elsewhere")))
		kubectl.Must("label", theStrategy, "changed=since")
		Expect(migrate("--rollback", "--dry-run").writesNothing(ctx)).To(And(
			ContainSubstring("publishingstrategies/misspelt was never imported"), Not(ContainSubstring("would copy publishingstrategies/misspelt"))))
	})

	It("is uninstalled with nothing exposed, stuck or held", func(ctx context.Context) {
		Expect(uninstall("--dry-run").writesNothing(ctx)).To(MatchRegexp(`(?s)would delete the APIService.*would delete the Deployment`))
		// This is what a server leaves that was stopped in the middle of its work.
		cluster.Replicas()[0].Kill()
		const set, router = "controlplanemachineset/cluster", "service/router-default"
		kubectl.Must("patch", "ledgers/cluster", "--type=merge", "-p", `{"dirty":{"api":{"owner":{"resource":"publishingstrategies","name":"publishingstrategy"}}}}`)
		kubectl.Must("patch", router, "-n", "openshift-ingress", "-p", `{"metadata":{"finalizers":["`+v1alpha1.GroupName+`/replacing-load-balancer"]}}`)
		kubectl.Must("patch", set, "-n", "openshift-machine-api", "--type=merge", "-p",
			`{"metadata":{"annotations":{"`+v1alpha1.GroupName+`/held-strategy":"{\"strategy\":\"RollingUpdate\"}"}},"spec":{"strategy":{"type":"OnDelete"}}}`)
		Expect(uninstall().isRefused(ctx)).To(ContainSubstring("has not finished with api"))
		Expect(migrate("--rollback").isRefused(ctx)).To(ContainSubstring("has not finished with api"))

		cluster.ExpectNoChange(ctx, func() {
			Expect(uninstall("--force").succeeds(ctx)).To(ContainSubstring("keep 2 stored object(s), paused"))
		})
		uninstall().writesNothing(ctx)
		Expect(kubectl.Field(router, ".metadata.finalizers", "-n", "openshift-ingress")).NotTo(ContainSubstring(v1alpha1.GroupName))
		Expect(kubectl.Field(set, ".spec.strategy.type}{.metadata.annotations", "-n", "openshift-machine-api")).To(And(HavePrefix("RollingUpdate"), Not(ContainSubstring("held"))))
		Expect(kubectl.Names("apiservices,deployments,services,serviceaccounts,secrets,leases,roles,rolebindings,clusterroles,clusterrolebindings,pdb,"+
			"validatingadmissionpolicies,validatingadmissionpolicybindings", "-A")).
			NotTo(ContainElement(Or(HavePrefix(sandbox.ServerName), Equal(sandbox.APIServiceName))))
		kubectl.Must("create", "namespace", "doomed")
		kubectl.Must("delete", "namespace", "doomed", "--timeout="+framework.Timeout.String())
	})
})
