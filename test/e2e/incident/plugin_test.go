package incident

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/cli"
	"github.com/cloud-ingress/apiserver/pkg/sandbox"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/controlplane"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	"github.com/cloud-ingress/apiserver/test/framework"
)

var _ = Describe("the plugin", func() {
	Describe("on a public cluster with routers in two objects", Ordered, func() {
		shop := sandbox.Endpoint{Name: "www.shop", Port: 443}

		BeforeAll(func(ctx context.Context) {
			given(ctx, framework.Example("public.yaml")+"---\n"+framework.Strategy("shop", `{applicationIngress: [{dnsName: "*.shop"}]}`))
		})

		It("shows status, whatever the kubeconfig's namespace", func() {
			elsewhere := GinkgoT().TempDir() + "/kubeconfig"
			Expect(controlplane.WriteKubeconfig(elsewhere, cluster.Config(sandbox.SRE), "default")).To(Succeed())
			Expect(plugin(sre, cli.ExitDone, "status", "--kubeconfig", elsewhere).Stdout).To(And(
				MatchRegexp(`api +public +public +Ready +anyone +api\.`), MatchRegexp(`admin/rh-api +public +public +Ready +192\.0\.2\.0/24`)))
			Expect(plugin(sre, cli.ExitDone, "status", "-n", "default").Stdout).To(HavePrefix("No endpoint is managed in default"))
			listed := decode[v1alpha1.PublishingStrategyList](plugin(sre, cli.ExitDone, "status", "-o", "yaml").Stdout)
			Expect(listed.Items).To(HaveExactElements(HaveField("Kind", "PublishingStrategy"), HaveField("Name", "shop"), HaveField("Kind", "APIScheme")))
		})

		It("shows the server's version", func() {
			Expect(plugin(sre, cli.ExitDone, "version").Stdout).To(MatchRegexp(`\nserver: \S+\n$`))
		})

		It("completes through kubectl", func() {
			Expect(sre.Must("__complete", "cloudingress", "pr").Stdout).To(HavePrefix("private"))
			Expect(sre.Must("__complete", "cloudingress", "private", "--router", "").Stdout).To(HavePrefix("default\nshop\n"))
		})

		It("changes nothing in a dry run, without a terminal, or for an unknown router", func(ctx context.Context) {
			cluster.ExpectNoChange(ctx, func() {
				planned := decode[v1alpha1.PublishingStrategyList](plugin(sre, cli.ExitDone, "private", "--api", "--dry-run", "-o", "json").Stdout)
				Expect(planned.Items[0].Status.Plan).To(ContainElement(MatchRegexp(`delete .*-ext`)))
				unasked := plugin(sre.With("yes\n"), cli.ExitUsage, "private")
				Expect(unasked.Stdout).To(MatchRegexp(`\d\. delete .*-ext`))
				Expect(unasked.Stderr).To(ContainSubstring("add --yes"))
				Expect(plugin(sre, cli.ExitFailed, "private", "-y", "--router", "shoop").Stderr).To(ContainSubstring(`["default" "shop"]`))
			})
		})

		It("closes only what is picked, and warns that Hive will reopen it", func() {
			Expect(plugin(sre, cli.ExitDone, "private", "--yes", "--router", "shop").Stderr).To(And(
				ContainSubstring("Hive will reopen it"), ContainSubstring("closed. Public: api, ingress/default.")))
			Expect([]bool{isOpen(shop), isOpen(sandbox.Apps), isOpen(sandbox.API)}).To(Equal([]bool{false, true, true}))
		})

		It("closes and holds everything", func() {
			Expect(plugin(sre, cli.ExitDone, "private", "--yes", "--hold", "leak").Stdout).To(
				MatchRegexp(`(?s)/publishingstrategy stored.*/shop stored.*api: private, Ready`))
			Expect([]bool{isOpen(shop), isOpen(sandbox.Apps), isOpen(sandbox.API)}).To(HaveEach(BeFalse()))
			Expect(plugin(sre, cli.ExitDone, "status").Stdout).To(MatchRegexp(`publishingstrategy/shop: on hold: "leak", set by .*:sre at`))
			Expect(plugin(admin, cli.ExitFailed, "public", "--yes").Stderr).To(ContainSubstring(`on hold: "leak"`))
		})

		It("lets only a publisher release, one object or all", func(ctx context.Context) {
			Expect(plugin(sre, cli.ExitFailed, "release").Stderr).To(ContainSubstring(`verb "expose"`))
			plugin(admin, cli.ExitDone, "release", "--dry-run")
			plugin(admin, cli.ExitDone, "release", "publishingstrategy/shop")
			Expect(v1alpha1.HoldReason(storedStrategy(ctx))).To(Equal("leak"))
			plugin(admin, cli.ExitDone, "release")
			Expect(allObjects(ctx)).To(HaveEach(WithTransform(v1alpha1.HoldReason, BeEmpty())))
			Expect(isOpen(sandbox.API)).To(BeFalse())
		})

		It("lets only a publisher reopen", func() {
			Expect(plugin(sre, cli.ExitFailed, "public", "--yes").Stderr).To(ContainSubstring(`verb "expose"`))
			plugin(admin, cli.ExitDone, "public", "--yes", "--api", "--router", "default")
			Expect([]bool{isOpen(shop), isOpen(sandbox.Apps), isOpen(sandbox.API)}).To(Equal([]bool{false, true, true}))
		})

		It("keeps a write that comes between its plan and its own", func(ctx context.Context) {
			var once sync.Once
			through := relay(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if isWrite(r) {
					once.Do(func() {
						defer GinkgoRecover()
						first := `[{"op":"add","path":"/spec/applicationIngress/0","value":{"dnsName":"*.blog","listening":"external"}}]`
						Expect(cluster.Client.Patch(ctx, storedStrategy(ctx), client.RawPatch(types.JSONPatchType, []byte(first)))).To(Succeed())
					})
				}
				next.ServeHTTP(w, r)
			})
			plugin(sre, cli.ExitDone, append(through, "private", "--yes", "--router", "default")...)
			Expect(storedStrategy(ctx).Spec.ApplicationIngress).To(HaveExactElements(HaveField("Listening", v1alpha1.External), HaveField("Listening", v1alpha1.Internal)))
		})

		It("tells the story in history, of a deleted object too", func() {
			admin.Must("patch", "publishingstrategy/shop", "--type=merge", "-p", `{"spec":{"applicationIngress":[]}}`)
			admin.Must("delete", "publishingstrategy/shop")
			Expect(plugin(sre, cli.ExitDone, "history").Stdout).To(MatchRegexp(`(?s):sre  update publishingstrategy/publishingstrategy  Refused.*api: external \(was internal\)`))
			histories := decode[struct{ Items []v1alpha1.History }](plugin(sre, cli.ExitDone, "history", "publishingstrategy/shop", "-o", "json").Stdout)
			Expect(histories.Items[0].Entries).To(ContainElement(HaveField("Changes", ContainElement("hold: leak"))))
			plugin(sre, cli.ExitFailed, "history", "apischeme/never")
			Expect(plugin(sre, cli.ExitDone, "history", "--since", "1h").Stdout).To(ContainSubstring("update publishingstrategy/shop"))
			Expect(plugin(sre, cli.ExitDone, "history", "--since", "2999-01-01T00:00:00Z").Stdout).To(HavePrefix("Nothing is recorded"))
		})
	})

	It("creates an object if there is none, and keeps the default router's settings", func(ctx context.Context) {
		selector := `{"spec":{"routeSelector":{"matchLabels":{"tier":"front"}}}}`
		Expect(cluster.Client.Patch(ctx, cluster.DefaultRouter(ctx), client.RawPatch(types.MergePatchType, []byte(selector)))).To(Succeed())
		plugin(sre, cli.ExitDone, "private", "--yes", "--api", "--router", "default")
		Expect([]bool{isOpen(sandbox.Apps), isOpen(sandbox.API)}).To(HaveEach(BeFalse()))
		Expect(cluster.DefaultRouter(ctx).Spec.RouteSelector.MatchLabels).To(HaveKeyWithValue("tier", "front"))
	})

	It("closes in an emergency although the dry run hangs and DNS fails", func(ctx context.Context) {
		given(ctx, framework.APIStrategy(v1alpha1.External))
		cluster.Fail("route53:*", sim.Deny)
		plugin(sre, cli.ExitFailed, "private", "--yes")
		through := relay(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if isDryRun(r) {
				_, _ = io.Copy(io.Discard, r.Body)
				<-r.Context().Done()
				return
			}
			next.ServeHTTP(w, r)
		})
		closed := plugin(sre, cli.ExitUnconfirmed, append(through, "private", "--yes", "--hold", "leak")...)
		Expect(closed.Stderr).To(ContainSubstring("there is no plan"))
		Expect(closed.Stdout).To(MatchRegexp(`api: private, Failed: .*route53`))
		Expect(isOpen(sandbox.API)).To(BeFalse())
	})

	DescribeTable("when the connection dies with the balancer", func(ctx context.Context, comesBack bool, code int) {
		given(ctx, framework.APIStrategy(v1alpha1.External))
		var cut atomic.Bool
		through := relay(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if isWrite(r) && !cut.Swap(true) {
				next.ServeHTTP(httptest.NewRecorder(), r)
				cutConnection()
			}
			if cut.Load() && !comesBack {
				cutConnection()
			}
			next.ServeHTTP(w, r)
		})
		timeout := map[bool]string{true: "1m", false: "1s"}[comesBack]
		result := plugin(sre, code, append(through, "private", "--yes", "--timeout", timeout)...)
		Expect(isOpen(sandbox.API)).To(BeFalse())
		Expect(storedStrategy(ctx).Generation).To(BeEquivalentTo(2))
		if !comesBack {
			Expect(result.Stderr).To(ContainSubstring("--server https://rh-api." + cluster.Domain() + ":6443 --tls-server-name api." + cluster.Domain()))
		}
	},
		Entry("it finds out what happened, if it can reconnect", true, cli.ExitDone),
		Entry("it says how to reconnect, if it cannot", false, cli.ExitUnconfirmed),
	)

	It("closes more as an emergency under the same reason, even if discovery fails", func(ctx context.Context) {
		given(ctx, framework.Example("public.yaml"))
		plugin(sre, cli.ExitDone, "private", "--yes", "--router", "default", "--hold", "INC-1")
		cluster.Fail("route53:*", sim.Deny)
		through := relay(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.HasSuffix(r.URL.Path, v1alpha1.SchemeGroupVersion.String()) {
				<-r.Context().Done()
				return
			}
			next.ServeHTTP(w, r)
		})
		Expect(plugin(sre, cli.ExitUnconfirmed, append(through, "private", "--yes", "--api", "--hold", "INC-1")...).Stderr).To(ContainSubstring("cannot tell whether"))
		Expect(isOpen(sandbox.API)).To(BeFalse())
		Expect(plugin(sre, cli.ExitDone, "private", "--yes", "--hold", "INC-1", "--wait=false").Stdout).To(ContainSubstring("unchanged"))
		Expect(v1alpha1.HoldReason(storedStrategy(ctx))).To(Equal("INC-1"))
	})

	It("does not call an endpoint absent that the server has never seen", func() {
		cluster.Fail("DescribeLoadBalancers", sim.Deny)
		Expect(plugin(sre, cli.ExitUnconfirmed, "private", "--yes", "--hold", "leak").Stdout).To(ContainSubstring("api: unknown, Failed"))
		Expect(plugin(sre, cli.ExitDone, "status").Stdout).To(MatchRegexp(`api +private +unknown +Failed`))
		Expect(isOpen(sandbox.API)).To(BeTrue())
	})

	It("does not suggest that the API has closed when nothing has changed", func(ctx context.Context) {
		given(ctx, framework.APIStrategy(v1alpha1.External))
		unavailable := func(when func(*http.Request) bool, message string) []string {
			return relay(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if !when(r) {
					next.ServeHTTP(w, r)
					return
				}
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(http.StatusServiceUnavailable)
				_, _ = fmt.Fprintf(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","code":503,"reason":"ServiceUnavailable","message":%q}`, message)
			})
		}
		for _, args := range [][]string{
			append(unavailable(isDryRun, "down"), "--dry-run"),
			unavailable(isDryRun, "down"),
			unavailable(isWrite, "the lock was lost. "+v1alpha1.NothingChanged),
		} {
			Expect(plugin(sre, cli.ExitFailed, append([]string{"private", "--yes", "--timeout=100ms"}, args...)...).Stderr).NotTo(ContainSubstring("That is expected"))
		}
		Expect(isOpen(sandbox.API)).To(BeTrue())
	})

	It("fails if one write is refused, although the next is only cut off", func(ctx context.Context) {
		given(ctx, framework.APIStrategy(v1alpha1.External)+framework.Strategy("shop", `{applicationIngress: [{dnsName: "*.shop"}]}`))
		through := relay(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			switch {
			case !isWrite(r):
				next.ServeHTTP(w, r)
			case strings.HasSuffix(r.URL.Path, "/shop"):
				http.Error(w, "denied by a webhook", http.StatusForbidden)
			default:
				cutConnection()
			}
		})
		Expect(plugin(sre, cli.ExitFailed, append(through, "private", "--yes", "--hold", "leak", "--timeout=100ms")...).Stderr).
			To(And(ContainSubstring("denied by a webhook"), ContainSubstring("it is not known whether")))
	})

	It("does not call a paused and drifted cluster private", func(ctx context.Context) {
		given(ctx, framework.APIStrategy(v1alpha1.Internal))
		admin.Must("annotate", theStrategy, v1alpha1.AnnotationPaused+"=true")
		Eventually(func() string { return admin.Field("ledger/"+storagev1.LedgerName, ".dirty") }).Should(BeEmpty())
		Expect(console().RecreateExternal(true)).To(Succeed())
		Eventually(ctx, storedStrategy).Should(HaveField("Status.Endpoints", ContainElement(HaveField("State", v1alpha1.EndpointDrifted))))
		Expect(plugin(sre, cli.ExitFailed, "private", "--yes").Stderr).To(And(ContainSubstring("api is public and was left so"), ContainSubstring("--hold")))
		Expect(plugin(sre, cli.ExitFailed, "doctor").Stdout).To(MatchRegexp(`FAIL +drift +api: public, Drifted.*\n +fix: .*paused-`))
		plugin(sre, cli.ExitDone, "private", "--yes", "--hold", "leak")
		Expect(cluster.Cloud.Exposed(sandbox.Internet)).NotTo(ContainElement(HaveField("Backend", sim.APIBackend)))
	})

	It("allows an address for a while, and drops entries that have expired", func(ctx context.Context) {
		allow := func(as framework.Kubectl, code int, cidr, duration string, flags ...string) framework.Result {
			return plugin(as, code, append([]string{"allow", cidr, "--for", duration, "--reason", "on call"}, flags...)...)
		}
		stranger := sandbox.Internet.IP.String()
		Expect(allow(admin, cli.ExitFailed, stranger, "1h").Stderr).To(ContainSubstring("there is no admin endpoint"))
		given(ctx, framework.APIStrategy(v1alpha1.External))
		Expect(allow(sre, cli.ExitFailed, stranger, "1h").Stderr).To(ContainSubstring(`verb "expose"`))
		allow(admin, cli.ExitDone, stranger, "1h")
		Eventually(isOpen).WithArguments(sandbox.AdminAPI).Should(BeTrue())
		Expect(plugin(sre, cli.ExitDone, "status").Stdout).To(ContainSubstring(fmt.Sprintf("lets in %s/32 until", stranger)))
		By("letting a responder cut it short")
		allow(sre, cli.ExitDone, stranger, "1s", "--wait=false")
		Eventually(isOpen).WithArguments(sandbox.AdminAPI).Should(BeFalse())
		allow(admin, cli.ExitDone, "198.51.100.0/24", "1h")
		Expect(storedScheme(ctx).Spec.TemporaryAccess).To(ConsistOf(HaveField("CIDR", "198.51.100.0/24")))
		By("letting a responder revoke it")
		Expect(plugin(sre, cli.ExitFailed, "revoke", "198.51.100.7").Stderr).To(ContainSubstring("temporary access for 198.51.100.0/24; revoke that"))
		Expect(plugin(sre, cli.ExitFailed, "revoke", "192.0.2.10").Stderr).To(ContainSubstring("lists 192.0.2.0/24"))
		allow(admin, cli.ExitDone, stranger, "1h")
		plugin(sre, cli.ExitDone, "revoke", stranger)
		Expect(isOpen(sandbox.AdminAPI)).To(BeFalse())
		Expect(storedScheme(ctx).Spec.TemporaryAccess).To(ConsistOf(HaveField("CIDR", "198.51.100.0/24")))
	})
})
