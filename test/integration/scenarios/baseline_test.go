package scenarios_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/gcpsim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	. "github.com/cloud-ingress/apiserver/test/inprocess"
)

// These start from paused objects whose endpoints someone has changed by hand.

func paused[T v1alpha1.Object](object T) T {
	return Annotated(object, v1alpha1.AnnotationPaused, "true")
}

func editAdminService(g *WithT, c *Cluster, edit func(*corev1.ServiceSpec)) {
	g.Expect(cluster.Patch(c.T.Context(), c.World.Cluster, adminService(c, "rh-api"), func(service *corev1.Service) error {
		edit(&service.Spec)
		return nil
	})).To(Succeed())
	Sleep(5 * time.Minute)
}

func editDefaultRouter(c *Cluster, edit func(*operatorv1.IngressController)) {
	c.EditRouter("default", edit)
	Sleep(5 * time.Minute)
}

func scopeTo(scope operatorv1.LoadBalancerScope) func(*operatorv1.IngressController) {
	return func(router *operatorv1.IngressController) {
		router.Spec.EndpointPublishingStrategy.LoadBalancer.Scope = scope
	}
}

func refuseCommits(g *WithT, c *Cluster) {
	g.Expect(c.HostCalls.AddRule(sim.Rule{Operation: "UpdateStoredObject", Fault: sim.Refuse})).To(Succeed())
}

func TestAnAdminEndpointThatWasClosedByHandStaysClosed(t *testing.T) {
	for name, closeIt := range map[string]func(*corev1.ServiceSpec){
		"by its type":     func(s *corev1.ServiceSpec) { s.Type, s.LoadBalancerSourceRanges = corev1.ServiceTypeClusterIP, nil },
		"by its selector": func(s *corev1.ServiceSpec) { s.Selector["app"] = "nothing" },
		"by its port":     func(s *corev1.ServiceSpec) { s.Ports[0].TargetPort = intstr.FromInt32(9) },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, delegated, func(g *WithT, c *Cluster) {
				c.Publish(paused(Scheme("rh-api", AdminRange)))
				editAdminService(g, c, closeIt)
				closed, narrower := adminService(c, "rh-api").Spec, paused(Scheme("rh-api", "192.0.2.0/25"))
				g.Expect(c.Apply(narrower, responder)).To(Answer(403, `"expose"`))

				refuseCommits(g, c)
				g.Expect(c.Apply(narrower)).To(Answer(503))
				c.HostCalls.ClearRules()
				Sleep(5 * time.Minute)
				g.Expect(adminService(c, "rh-api").Spec).To(Equal(closed), "a refused write")

				g.Expect(c.Apply(held(narrower), responder)).To(Answer(200))
				Sleep(5 * time.Minute)
				g.Expect(adminService(c, "rh-api").Spec).To(And(
					HaveField("Type", closed.Type), HaveField("Selector", closed.Selector), HaveField("Ports", closed.Ports)), "a hold")
			})
		})
	}
}

func TestARefusedRemovalDoesNotRebuildALostAdminBalancer(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(paused(Scheme("rh-api", AdminRange)))
		g.Expect(deleteBalancer(c, adminBalancer)).To(Succeed())
		refuseCommits(g, c)
		g.Expect(c.Apply(paused(Scheme("rh-api")))).To(Answer(503))
		Sleep(10 * time.Minute)
		g.Expect(c.Cloud.Exposed(Bastion)).NotTo(ContainElement(HaveField("Backend", adminBalancer)))
	})
}

func TestNeitherAnUndoNorAnExpiryOpensTheFirewallToAWidenedService(t *testing.T) {
	onGCP(t, gcpsim.Options{}, func(g *WithT, c *Cluster) {
		guest := sim.Client{IP: netip.MustParseAddr("198.51.100.7")}
		c.Publish(paused(withAccess(Scheme("rh-api", AdminRange), "198.51.100.0/24", time.Hour)))
		editAdminService(g, c, func(s *corev1.ServiceSpec) { s.LoadBalancerSourceRanges = []string{"0.0.0.0/0"} })
		g.Expect(c.Reaches(Internet, "rh-api")).To(BeFalse())

		refuseCommits(g, c)
		g.Expect(c.Apply(paused(Scheme("rh-api")))).To(Answer(503))
		c.HostCalls.ClearRules()
		Sleep(5 * time.Minute)
		g.Expect([]bool{c.Reaches(Internet, "rh-api"), c.Reaches(guest, "rh-api")}).To(Equal([]bool{false, true}))

		editAdminService(g, c, func(s *corev1.ServiceSpec) { s.LoadBalancerSourceRanges = []string{"0.0.0.0/0"} })
		Sleep(time.Hour)
		g.Expect(adminIsRight(c)).To(BeTrue())
		g.Expect(c.Reaches(guest, "rh-api")).To(BeFalse())
	})
}

func TestAHoldGoesByWhatIsLive(t *testing.T) {
	t.Run("a router whose Service is still public", func(t *testing.T) {
		scenario(t, delegated, func(g *WithT, c *Cluster) {
			strategy := paused(Strategy("", DefaultRouter(private)))
			c.Publish(strategy)
			editDefaultRouter(c, scopeTo(operatorv1.ExternalLoadBalancer))
			editDefaultRouter(c, func(router *operatorv1.IngressController) {
				delete(router.Annotations, "ingress.operator.openshift.io/auto-delete-load-balancer")
				scopeTo(operatorv1.InternalLoadBalancer)(router)
			})
			g.Expect(reachesRouter(c, Internet)).To(BeTrue())
			g.Expect(c.Apply(held(strategy), responder)).To(Answer(200))
			Sleep(time.Minute)
			g.Expect(c.IsExposed("openshift-ingress/router-default")).To(BeFalse())
		})
	})
	for _, pause := range []string{"true", "false"} {
		t.Run("security groups that were opened, paused "+pause, func(t *testing.T) {
			scenario(t, delegated, func(g *WithT, c *Cluster) {
				objects := []v1alpha1.Object{Scheme("rh-api", AdminRange), listedRouter(v1alpha1.Classic, AdminRange)}
				for _, object := range objects {
					c.Publish(Annotated(object, v1alpha1.AnnotationPaused, pause))
				}
				for _, balancer := range []string{adminBalancer, "openshift-ingress/router-default"} {
					g.Expect(account(c).Console().AllowSource(balancer, netip.MustParsePrefix(internetRange))).To(Succeed())
				}
				for _, object := range objects {
					g.Expect(c.Apply(held(object), responder)).To(Answer(200))
				}
				Sleep(2 * Resync)
				g.Expect(adminIsRight(c)).To(BeTrue())
				g.Expect([]bool{reachesRouter(c, Internet), reachesRouter(c, Bastion)}).To(Equal([]bool{false, true}))
			})
		})
	}
	t.Run("a firewall rule that was deleted", func(t *testing.T) {
		onGCP(t, gcpsim.Options{}, func(g *WithT, c *Cluster) {
			c.Publish(paused(Scheme("rh-api", AdminRange)))
			g.Expect(project(c).Console().DeleteFirewall("demo-x7k2p-admin-rh-api-deny")).To(Succeed())
			Sleep(2 * Resync)
			g.Expect(c.Reaches(Internet, "rh-api")).To(BeTrue())
			g.Expect(c.Apply(held(paused(Scheme("rh-api", AdminRange))))).To(Answer(200))
			Sleep(time.Minute)
			g.Expect(adminIsRight(c)).To(BeTrue())
		})
	})
}

func TestPendingWorkDoesNotReopenAPausedRouter(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		entry := DefaultRouter(public)
		c.Publish(paused(Strategy("", entry)))
		entry.Certificate = &v1alpha1.Certificate{Name: "not-yet"}
		g.Expect(c.Apply(paused(Strategy("", entry)), responder)).To(Answer(200, "is pending"))
		editDefaultRouter(c, scopeTo(operatorv1.InternalLoadBalancer))
		g.Expect(c.Apply(paused(Strategy(private, entry)), responder)).To(Answer(200))
		Sleep(5 * time.Minute)
		g.Expect(c.IsExposed("openshift-ingress/router-default")).To(BeFalse())

		editDefaultRouter(c, scopeTo(operatorv1.ExternalLoadBalancer))
		g.Expect(c.IsExposed("openshift-ingress/router-default")).To(BeTrue(), "nor is it closed again")
	})
}

func TestAReopeningKeepsAPausedRoutersNarrowerList(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		c.Publish(paused(listedRouter(v1alpha1.Classic, AdminRange, internetRange, "198.51.100.0/24")))
		editDefaultRouter(c, func(router *operatorv1.IngressController) {
			router.Spec.EndpointPublishingStrategy.LoadBalancer.AllowedSourceRanges = []operatorv1.CIDR{AdminRange}
		})
		c.Publish(Lockdown("inc-1"))
		narrower := func() *v1alpha1.PublishingStrategy {
			return paused(listedRouter(v1alpha1.Classic, AdminRange, internetRange))
		}
		g.Expect(c.Apply(held(narrower()), responder)).To(Answer(200))
		Sleep(5 * time.Minute)
		g.Expect(c.Apply(narrower())).To(Answer(200))
		g.Expect(c.Delete(Lockdown("inc-1"))).To(Answer(200))
		Sleep(10 * time.Minute)
		g.Expect([]bool{reachesRouter(c, Internet), reachesRouter(c, Bastion)}).To(Equal([]bool{false, true}))
	})
}

func TestDeletingAPausedObjectLiftsItsPause(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		strategy := c.Publish(paused(Strategy("", DefaultRouter(public))))
		g.Expect(c.Delete(strategy, responder)).To(Answer(403, "if someone has closed it", `"expose"`))
		c.Publish(Strategy("", DefaultRouter(public)))
		g.Expect(c.Delete(strategy, responder)).To(Answer(200))
	})
}

func TestATerminatingObjectCannotBeMadeInvalid(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		scheme := withAccess(Scheme("rh-api", AdminRange), internetRange, time.Hour)
		scheme.Finalizers = []string{"example.com/keep"}
		c.Publish(scheme)
		g.Expect(c.Delete(scheme, responder)).To(Answer(200))
		for name, value := range map[string]string{
			v1alpha1.AnnotationAllowLockout: "yes", v1alpha1.AnnotationHold: strings.Repeat("x", 1000),
		} {
			g.Expect(c.Apply(Annotated(stored(c, scheme), name, value), responder)).To(Answer(400, name))
		}
		Sleep(time.Hour + time.Minute)
		g.Expect(adminIsRight(c)).To(BeTrue())
	})
}

func TestTheLimitOnObjectsStopsNoEmergency(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		for i := range 64 {
			empty := Strategy("")
			empty.Name = fmt.Sprint("empty-", i)
			g.Expect(c.Apply(held(empty), responder)).To(Answer(200))
		}
		g.Expect(c.Apply(held(Strategy("")), responder)).To(Answer(403, "which is the limit"))
		g.Expect(c.Apply(Strategy(private), responder)).To(Answer(403, "which is the limit"))
		g.Expect(c.Apply(held(Strategy(private, DefaultRouter(private))), responder)).To(Answer(200))
		g.Expect(c.IsExposed(sim.APIBackend)).To(BeFalse())
	})
}

func TestAHeldAndPausedObjectsReplacementIsFinished(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(paused(Strategy(public)))
		g.Expect(c.Apply(held(paused(Strategy(public))))).To(Answer(200))
		inject(c, "CreateLoadBalancer", sim.Refuse)
		g.Expect(c.Apply(held(paused(Restricted(AdminRange))))).To(Answer(200, "repair will keep trying"))
		c.Cloud.Calls().ClearRules()
		Sleep(15 * time.Minute)
		g.Expect([]bool{c.Reaches(Internet, "api"), c.Reaches(Bastion, "api")}).To(Equal([]bool{false, true}))
	})
}

func TestAnExpiryReachesAFirewallRuleThatItsServiceNoLongerMatches(t *testing.T) {
	onGCP(t, gcpsim.Options{}, func(g *WithT, c *Cluster) {
		c.Publish(paused(withAccess(Scheme("rh-api", AdminRange), internetRange, time.Hour)))
		editAdminService(g, c, func(s *corev1.ServiceSpec) { s.LoadBalancerSourceRanges = []string{AdminRange} })
		g.Expect(c.Reaches(Internet, "rh-api")).To(BeTrue())
		Sleep(time.Hour)
		g.Expect(adminIsRight(c)).To(BeTrue())
	})
}

func TestAnOldAdminNameLosesWhatItsSuccessorDoes(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(withAccess(Scheme("rh-api", AdminRange), internetRange, time.Hour))
		inject(c, "DescribeInstanceHealth", sim.Unavailable)
		renamed := withAccess(Scheme("rh-api", AdminRange), internetRange, 30*time.Minute)
		renamed.Spec.ManagementAPIServerIngress.DNSName = "admin"
		g.Expect(c.Apply(renamed)).To(Answer(200))
		Sleep(35 * time.Minute)
		g.Expect(adminIsRight(c)).To(BeTrue())
	})
}

func TestARefusedRemovalKeepsTheRecordsOfAnEditedService(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(paused(Scheme("rh-api", AdminRange)))
		editAdminService(g, c, func(s *corev1.ServiceSpec) { s.Selector["revision"] = "7" })
		before := c.Cloud.Inventory()
		refuseCommits(g, c)
		g.Expect(c.Apply(paused(Scheme("rh-api")))).To(Answer(503))
		g.Expect(c.Changes(before)).To(BeEmpty())
	})
}

func TestACloseByHandJustAfterAPauseOutlastsPendingWork(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		entry := DefaultRouter(public)
		c.Publish(Strategy("", entry))
		entry.Certificate = &v1alpha1.Certificate{Name: "not-yet"}
		g.Expect(c.Apply(Strategy("", entry), responder)).To(Answer(200, "is pending"))
		g.Expect(c.Apply(paused(Strategy("", entry)))).To(Answer(200))
		editDefaultRouter(c, scopeTo(operatorv1.InternalLoadBalancer))
		g.Expect(c.IsExposed(routerBalancer)).To(BeFalse())
	})
}

func TestAnOldAdminNameStaysUntilTheNewRecordsAreConfirmed(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Scheme("rh-api", AdminRange))
		inject(c, "GetChange", sim.Unavailable)
		renamed := Scheme("admin", AdminRange)
		g.Expect(c.Apply(renamed)).To(Answer(200))
		Sleep(10 * time.Minute)
		g.Expect(adminIsRight(c)).To(BeTrue())

		c.Cloud.Calls().ClearRules()
		c.WaitReady(renamed)
		g.Expect([]bool{c.Reaches(Bastion, "rh-api"), c.Reaches(Bastion, "admin")}).To(Equal([]bool{false, true}))
	})
}

func TestAnOldAdminNameGoesWithItsSuccessorWhileTheCloudIsDown(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Scheme("rh-api", AdminRange))
		inject(c, "GetChange", sim.Unavailable)
		g.Expect(c.Apply(Scheme("admin", AdminRange))).To(Answer(200))
		inject(c, "*", sim.Unavailable)
		Sleep(10 * time.Minute)
		g.Expect(adminService(c, "rh-api")).To(HaveField("DeletionTimestamp", BeNil()))
		g.Expect(c.Apply(held(Scheme("admin")))).To(Answer(200, "admin/rh-api is pending"))
		Sleep(15 * time.Second)
		g.Expect(c.Reaches(Bastion, "rh-api")).To(BeFalse())

		c.Cloud.Calls().ClearRules()
		c.WaitReady(Scheme("admin"))
		g.Expect(c.Cloud.Inventory()).NotTo(HaveKey(ContainSubstring("rh-api")))
	})
}

func TestAnOldAdminNameIsNarrowedWhileTheCloudIsDown(t *testing.T) {
	for name, narrow := range map[string]func(*WithT, *Cluster){
		"by an expiry": func(*WithT, *Cluster) { Sleep(10 * time.Minute) },
		"by an emergency": func(g *WithT, c *Cluster) {
			g.Expect(c.Apply(held(Scheme("admin", AdminRange)))).To(Answer(200))
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, Options{}, func(g *WithT, c *Cluster) {
				c.Publish(withAccess(Scheme("rh-api", AdminRange), internetRange, time.Hour))
				inject(c, "GetChange", sim.Unavailable)
				g.Expect(c.Apply(withAccess(Scheme("admin", AdminRange), internetRange, 20*time.Minute))).To(Answer(200))
				inject(c, "*", sim.Unavailable)
				Sleep(10 * time.Minute)
				narrow(g, c)
				Sleep(15 * time.Second)
				g.Expect(adminService(c, "rh-api").Spec.LoadBalancerSourceRanges).To(ConsistOf(AdminRange))
			})
		})
	}
}
