package scenarios_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router/openshift"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/gcpsim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	"github.com/cloud-ingress/apiserver/registry/commit"
	. "github.com/cloud-ingress/apiserver/test/inprocess"
)

const (
	shopBalancer = "openshift-ingress/router-shop"
	// reopening outlasts the building of every balancer.
	reopening = 7 * time.Minute
)

var incident = Lockdown("inc-1")

// openToAll lists the cluster's backends that the internet can reach.
func openToAll(c *Cluster) (backends []string) {
	for _, verdict := range c.Cloud.Exposed(Internet) {
		if !strings.HasPrefix(verdict.Backend, "bystander/") {
			backends = append(backends, verdict.Backend)
		}
	}
	return backends
}

// addCustomersRouter makes an IngressController that no object lists.
func addCustomersRouter(g *WithT, c *Cluster, name string, scope operatorv1.LoadBalancerScope) {
	g.Expect(c.World.Cluster.Create(c.T.Context(), &operatorv1.IngressController{
		ObjectMeta: metav1.ObjectMeta{Namespace: openshift.OperatorNamespace, Name: name},
		Spec: operatorv1.IngressControllerSpec{Domain: name + "." + Domain, EndpointPublishingStrategy: &operatorv1.EndpointPublishingStrategy{
			Type:         operatorv1.LoadBalancerServiceStrategyType,
			LoadBalancer: &operatorv1.LoadBalancerStrategy{Scope: scope, DNSManagementPolicy: operatorv1.ManagedLoadBalancerDNS},
		}},
	})).To(Succeed())
	Sleep(time.Minute)
}

func routerSpecs(g *WithT, c *Cluster) map[string]string {
	var all operatorv1.IngressControllerList
	g.Expect(c.World.Cluster.List(c.T.Context(), &all)).To(Succeed())
	specs := map[string]string{}
	for _, ic := range all.Items {
		spec, err := yaml.Marshal(ic.Spec)
		g.Expect(err).NotTo(HaveOccurred())
		specs[ic.Name] = fmt.Sprint(string(spec), ic.Annotations)
	}
	return specs
}

func ledgerFormat(g *WithT, c *Cluster) int32 {
	ledger, err := publish.ReadLedger(c.T.Context(), c.World.Cluster)
	g.Expect(err).NotTo(HaveOccurred())
	return ledger.Format
}

func TestALockdownClosesEverythingAndPutsItBack(t *testing.T) {
	legacy := Strategy(public)
	legacy.Labels = map[string]string{v1alpha1.LabelLegacyIngressSupport: "false"}
	for name, strategy := range map[string]*v1alpha1.PublishingStrategy{
		"claimed": Strategy(public, DefaultRouter(public)), "legacy label": legacy, "unclaimed": Strategy(""),
		"paused": Annotated(Strategy(public, DefaultRouter(public)), v1alpha1.AnnotationPaused, "true"),
	} {
		for cloud, options := range map[string]Options{"aws": delegated, "gcp": {Cloud: GCP(gcpsim.Options{}), Authorizer: delegated.Authorizer}} {
			t.Run(name+" on "+cloud, func(t *testing.T) {
				scenario(t, options, func(g *WithT, c *Cluster) {
					addCustomersRouter(g, c, "shop", operatorv1.ExternalLoadBalancer)
					addCustomersRouter(g, c, "tools", operatorv1.InternalLoadBalancer)
					c.Publish(Scheme("rh-api", AdminRange))
					generation := c.Publish(strategy).GetGeneration()
					inventory, specs := c.Cloud.Inventory(), routerSpecs(g, c)

					g.Expect(c.Apply(incident, responder, DryRun)).To(Answer(200, "step 1: delete the public", "router shop"))
					g.Expect(c.Apply(incident, responder)).To(Answer(200))
					g.Expect(openToAll(c)).To(BeEmpty())
					g.Expect(c.WaitReady(incident)).To(And(HaveField("Status.User", "sre"), HaveField("Status.Endpoints", HaveLen(4))))
					g.Expect(c.Reaches(Bastion, "rh-api")).To(BeTrue())
					g.Expect(ledgerFormat(g, c)).To(BeEquivalentTo(2))
					g.Expect(c.Apply(strategy, As("hive"))).To(Answer(200))
					g.Expect(stored(c, strategy).GetGeneration()).To(Equal(generation))
					if name != "unclaimed" {
						g.Expect(condition(c, strategy, v1alpha1.ConditionReady).Reason).To(Equal("LockedDown"))
						g.Expect(condition(c, strategy, v1alpha1.ConditionDegraded).Status).To(Equal(metav1.ConditionFalse))
					}

					g.Expect(c.Delete(incident, responder)).To(Answer(403, `"expose"`))
					g.Expect(c.Delete(incident, DryRun)).To(Answer(200, "router shop"))
					g.Expect(openToAll(c)).To(BeEmpty())
					g.Expect(c.Delete(incident)).To(Answer(200))
					Sleep(reopening)
					g.Expect(stored(c, strategy)).To(Satisfy(IsReady))
					g.Expect(c.Changes(inventory)).To(BeEmpty())
					g.Expect(routerSpecs(g, c)).To(Equal(specs))
					g.Expect(ledgerFormat(g, c)).To(BeEquivalentTo(1))
					g.Expect(c.Events()).NotTo(ContainElement(HavePrefix("Drifted")))
					g.Expect(c.History(incident)).To(ContainElements(
						And(HaveField("User", "sre"), HaveField("Action", "create")),
						And(HaveField("User", "admin"), HaveField("Action", "delete"))))
				})
			})
		}
	}
}

// An earlier release would misread the goal, which only the ledger holds.
func TestTheLedgerKeepsItsFormatUntilAnUnclaimedRouterHasReopened(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(incident)
		c.Operators.SetDown(operators.IngressOperator)
		g.Expect(c.Delete(incident)).To(Answer(200))
		Sleep(reopening)
		g.Expect(ledgerFormat(g, c)).To(BeEquivalentTo(2))

		c.Operators.SetDown(0)
		Sleep(reopening)
		g.Expect(c.IsExposed(routerBalancer)).To(BeTrue())
		g.Expect(ledgerFormat(g, c)).To(BeEquivalentTo(1))
	})
}

func TestWritesDuringALockdownAreJudgedAsIfThereWereNone(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		c.Publish(Strategy("", DefaultRouter(private)))
		g.Expect(c.Apply(incident)).To(Answer(200, "may lock everyone out"))
		c.WaitReady(incident)

		g.Expect(c.Apply(Strategy("", DefaultRouter(public)))).To(Answer(403, "leaked kubeconfig", "reopen"))
		g.Expect(c.Apply(Strategy("", DefaultRouter(private), v1alpha1.ApplicationIngress{DNSName: "*.shop"}))).To(Answer(403, "leaked kubeconfig"))
		g.Expect(c.Apply(Strategy(public, DefaultRouter(private)), responder)).To(Answer(200), "the API was public")
		c.Publish(Scheme("rh-api", AdminRange))
		c.Publish(Scheme("rh-api", AdminRange, "198.51.100.0/24"))
		g.Expect(c.Delete(Scheme("rh-api"))).To(Answer(403, "lock everyone out"))
		g.Expect(c.Apply(Strategy(private, DefaultRouter(private)), responder)).To(Answer(200))
		g.Expect(openToAll(c)).To(BeEmpty())

		g.Expect(c.Delete(Strategy(""))).To(Answer(200))
		g.Expect(c.Delete(incident)).To(Answer(200))
		Sleep(reopening)
		g.Expect(openToAll(c)).To(BeEmpty(), "the narrowing has lasted")
	})
}

func TestARouterThatOpensDuringALockdownIsClosedAgain(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		addCustomersRouter(g, c, "tools", operatorv1.InternalLoadBalancer)
		c.Publish(incident)
		addCustomersRouter(g, c, "shop", operatorv1.ExternalLoadBalancer)
		c.SetRouterScope("tools", operatorv1.ExternalLoadBalancer)
		Sleep(5 * time.Second)
		g.Expect(openToAll(c)).To(BeEmpty())
		g.Expect(c.Events()).To(ContainElements(HavePrefix("Drifted: ingress/tools"), HavePrefix("Drifted: ingress/shop")))

		c.WaitReady(incident)
		g.Expect(c.Delete(incident)).To(Answer(200))
		Sleep(reopening)
		g.Expect(openToAll(c)).To(ConsistOf(sim.APIBackend, routerBalancer, shopBalancer))
	})
}

func TestOnlyTheLastLockdownReopens(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		second := Lockdown("inc-2")
		c.Publish(incident)
		c.Publish(second)
		g.Expect(c.Delete(incident)).To(Answer(200, "there is still the Lockdown inc-2"))
		Sleep(reopening)
		g.Expect(openToAll(c)).To(BeEmpty())

		// The next one comes while the reopening is pending, and must know what that was to bring back.
		g.Expect(c.Delete(second)).To(Answer(200, "api is pending"))
		c.Publish(incident)
		Sleep(reopening)
		g.Expect(openToAll(c)).To(BeEmpty())
		g.Expect(c.Delete(incident)).To(Answer(200))
		Sleep(reopening)
		g.Expect(openToAll(c)).To(ConsistOf(sim.APIBackend, routerBalancer))
	})
}

func TestALockdownCallsOffAPendingOpening(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Strategy(private))
		g.Expect(c.Apply(Strategy(public))).To(Answer(200, "api is pending"))
		g.Expect(c.Apply(incident)).To(Answer(200))
		for range reopening / (5 * time.Second) {
			g.Expect(c.IsExposed(sim.APIBackend)).To(BeFalse())
			Sleep(5 * time.Second)
		}
		g.Expect(c.Delete(incident)).To(Answer(200))
		c.WaitReady(Strategy(public))
		g.Expect(c.Reaches(Internet, "api")).To(BeTrue())
	})
}

func TestAPausedAPIThatWasClosedByHandStaysClosed(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Annotated(Strategy(public), v1alpha1.AnnotationPaused, "true"))
		g.Expect(account(c).Console().DeleteBalancer(publicBalancer)).To(Succeed())
		inject(c, "ChangeResourceRecordSets", sim.Deny)
		g.Expect(c.Apply(incident)).To(Answer(200))
		g.Expect(c.Delete(incident)).To(Answer(200))
		c.Cloud.Calls().ClearRules()
		Sleep(reopening)
		g.Expect(c.IsExposed(sim.APIBackend)).To(BeFalse())
	})
}

func TestALockdownThatCannotBeReadStillHolds(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Strategy(public))
		c.Publish(incident)
		c.EditStored(`"reason":"leaked kubeconfig"`, `"reason":`)
		Sleep(reopening)
		g.Expect(openToAll(c)).To(BeEmpty())
	})
}

func TestALockdownClosesTheRestWhenARouterCannotBeListed(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		g.Expect(c.HostCalls.AddRule(sim.Rule{Operation: "ListIngressController", Fault: sim.Deny})).To(Succeed())
		g.Expect(c.Apply(incident).Object).NotTo(Satisfy(IsReady))
		g.Expect(openToAll(c)).To(ConsistOf(routerBalancer))
		g.Expect(condition(c, incident, v1alpha1.ConditionDegraded).Message).To(ContainSubstring("others may be public"))
		c.HostCalls.ClearRules()
		c.WaitReady(incident)
		g.Expect(openToAll(c)).To(BeEmpty())
	})
}

func TestDeletingTheNamespaceEndsALockdownAndReopensNothing(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Strategy(public))
		c.Publish(incident)
		namespace := &corev1.Namespace{}
		g.Expect(c.World.Cluster.Get(c.T.Context(), client.ObjectKey{Name: v1alpha1.DefaultNamespace}, namespace)).To(Succeed())
		namespace.Finalizers = []string{"example.com/ending"}
		g.Expect(c.World.Cluster.Update(c.T.Context(), namespace)).To(Succeed())
		g.Expect(c.World.Cluster.Delete(c.T.Context(), namespace)).To(Succeed())

		g.Expect(c.Delete(incident)).To(Answer(429, "goes last"))
		g.Expect(c.Delete(Strategy(public))).To(Answer(200))
		g.Expect(c.Delete(incident)).To(Answer(200))
		Sleep(reopening)
		g.Expect(openToAll(c)).To(BeEmpty())
	})
}

func TestALockdownOnPlainKubernetesClosesOurRouters(t *testing.T) {
	facts := func(installed sim.Installation) cluster.Facts {
		status := installed.Infrastructure.PlatformStatus
		return cluster.Facts{Platform: status.Type, PlatformStatus: *status, Domain: Domain, DNS: installed.DNS}
	}
	scenario(t, Options{Facts: facts, Operators: operators.Options{NGINX: operators.NGINXHelm}}, func(g *WithT, c *Cluster) {
		const backend = "openshift-ingress/shop-nginx-ingress-controller"
		c.Publish(Strategy("", v1alpha1.ApplicationIngress{DNSName: "*.shop"}))
		g.Expect(c.Delete(Strategy(""))).To(Answer(200))
		g.Expect(c.Publish(incident).Observed().Endpoints).To(ConsistOf(HaveField("Name", "ingress/shop")))
		g.Expect(c.IsExposed(backend)).To(BeFalse())
		g.Expect(c.Delete(incident)).To(Answer(200))
		Sleep(reopening)
		g.Expect(c.Cloud.Reach(Internet, "www.shop."+Domain, 443)).To(HaveField("Reached", true))
	})
}

func TestAProcessThatIsCutOffWithTheAPIClosesItLast(t *testing.T) {
	scenario(t, Options{Configure: func(config *commit.Config) { config.CloseAPILast = true }}, func(g *WithT, c *Cluster) {
		c.Publish(Strategy(public))
		c.StopRepair()
		c.Cloud.Calls().AfterEffect(func(call sim.Call) {
			if call.Operation == "DeleteLoadBalancer" {
				g.Expect(openToAll(c)).To(BeEmpty())
				g.Expect(ledgerFormat(g, c)).To(BeEquivalentTo(2))
			}
		})
		g.Expect(c.Apply(incident)).To(Answer(200))
		g.Expect(openToAll(c)).To(BeEmpty())
	})
}

// The sample is of a cluster whose API and default router no object claims, so only the ledger can bring them back.
func TestALedgerInFormat2OpensWhole(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(incident)
		replaceLedger(g, c, goldenLedger(g, "format-2-ledger.yaml"))
		g.Expect(c.Delete(incident)).To(Answer(200))
		Sleep(reopening)
		g.Expect(openToAll(c)).To(ConsistOf(sim.APIBackend, routerBalancer))
	})
}

func TestWhatOneLockdownLeftClosedDoesNotBindTheNext(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		addCustomersRouter(g, c, "shop", operatorv1.InternalLoadBalancer)
		c.Publish(incident)
		c.SetRouterScope("shop", operatorv1.ExternalLoadBalancer)
		Sleep(time.Minute)
		g.Expect(c.Delete(incident)).To(Answer(200))
		Sleep(reopening)
		g.Expect(openToAll(c)).NotTo(ContainElement(shopBalancer))

		shop := &operatorv1.IngressController{ObjectMeta: metav1.ObjectMeta{Namespace: openshift.OperatorNamespace, Name: "shop"}}
		g.Expect(c.World.Cluster.Delete(c.T.Context(), shop)).To(Succeed())
		Sleep(time.Minute)
		addCustomersRouter(g, c, "shop", operatorv1.ExternalLoadBalancer)
		c.Publish(incident)
		g.Expect(c.Delete(incident)).To(Answer(200))
		Sleep(reopening)
		g.Expect(openToAll(c)).To(ContainElement(shopBalancer))
	})
}

func TestAClaimOnItsNameDoesNotShieldSomeoneElsesRouter(t *testing.T) {
	for _, controller := range []v1alpha1.Controller{v1alpha1.OpenShift, v1alpha1.NGINX} {
		t.Run(string(controller), func(t *testing.T) {
			scenario(t, Options{Operators: operators.Options{NGINX: operators.NGINXHelm}}, func(g *WithT, c *Cluster) {
				addCustomersRouter(g, c, "shop", operatorv1.ExternalLoadBalancer)
				claim := Strategy("", v1alpha1.ApplicationIngress{DNSName: "*.shop", Listening: private, Controller: controller})
				g.Expect(c.Apply(held(claim))).To(Answer(400))
				storeUnchecked(g, c, claim)
				Sleep(2 * Resync)
				g.Expect(c.IsExposed(shopBalancer)).To(BeTrue())
				c.Publish(incident)
				g.Expect(openToAll(c)).To(BeEmpty())
			})
		})
	}
}

func TestWhatALockdownNeverReadIsLeftAsItWas(t *testing.T) {
	for name, paused := range map[string]bool{"unclaimed and public": false, "paused and closed by hand": true} {
		t.Run(name, func(t *testing.T) {
			scenario(t, Options{}, func(g *WithT, c *Cluster) {
				if paused {
					c.Publish(Annotated(Strategy(public), v1alpha1.AnnotationPaused, "true"))
					g.Expect(account(c).Console().DeleteBalancer(publicBalancer)).To(Succeed())
				}
				inject(c, "DescribeLoadBalancers", sim.Deny)
				g.Expect(c.Apply(incident)).To(Answer(200, "repair will keep trying"))
				g.Expect(c.Delete(incident)).To(Answer(200))
				c.Cloud.Calls().ClearRules()
				Sleep(reopening)
				g.Expect(c.IsExposed(sim.APIBackend)).To(Equal(!paused))
			})
		})
	}
}

func TestARouterThatIsStillToBeMadeIsMadePrivate(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Strategy("", v1alpha1.ApplicationIngress{DNSName: "*.shop"}))
		g.Expect(c.HostCalls.AddRule(sim.Rule{Operation: "CreateIngressController", Fault: sim.Deny})).To(Succeed())
		shop := &operatorv1.IngressController{ObjectMeta: metav1.ObjectMeta{Namespace: openshift.OperatorNamespace, Name: "shop"}}
		g.Expect(c.World.Cluster.Delete(c.T.Context(), shop)).To(Succeed())
		Sleep(2 * time.Minute)
		g.Expect(c.Delete(Strategy(""))).To(Answer(200))
		g.Expect(c.Apply(incident)).To(Answer(200))
		c.HostCalls.ClearRules()
		c.Cloud.Calls().AfterEffect(func(sim.Call) { g.Expect(openToAll(c)).To(BeEmpty()) })
		c.HostCalls.AfterEffect(func(sim.Call) {
			if c.World.Cluster.Get(c.T.Context(), client.ObjectKeyFromObject(shop), shop.DeepCopy()) == nil {
				g.Expect(routerSpecs(g, c)["shop"]).To(ContainSubstring("scope: Internal"))
			}
		})
		Sleep(reopening)
		g.Expect(routerSpecs(g, c)).To(HaveKey("shop"))
	})
}

func TestAPendingCloseOutlastsALockdown(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Strategy(public))
		inject(c, "DeleteLoadBalancer", sim.Deny)
		g.Expect(c.Apply(Annotated(Strategy(private), v1alpha1.AnnotationHold, "drill"))).To(Answer(200, "repair will keep trying"))
		g.Expect(c.Apply(Annotated(Strategy(private), v1alpha1.AnnotationHold, "freeze"))).To(Answer(200, `replaces the hold "drill"`))
		g.Expect(c.Apply(Strategy(private))).To(Answer(200, "lifts the hold"))
		g.Expect(c.Delete(Strategy(private))).To(Answer(200))
		g.Expect(c.Apply(incident)).To(Answer(200))
		c.Cloud.Calls().ClearRules()
		c.WaitReady(incident)
		g.Expect(c.Delete(incident)).To(Answer(200))
		Sleep(reopening)
		g.Expect(c.IsExposed(sim.APIBackend)).To(BeFalse())
	})
}

func TestALockdownRefusesAResumeAndMakesNoEmergencyOfASwap(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Scheme("rh-api", AdminRange))
		c.Publish(Annotated(Strategy(public), v1alpha1.AnnotationPaused, "true"))
		c.Publish(incident)
		g.Expect(c.Apply(Strategy(public))).To(Answer(403, "leaked kubeconfig", "once resumed"))

		g.Expect(c.HostCalls.AddRule(sim.Rule{Operation: "PatchService", Fault: sim.Deny})).To(Succeed())
		g.Expect(c.Apply(Scheme("rh-api", "198.51.100.0/24"))).To(Answer(502, "othing has changed"))
	})
}
