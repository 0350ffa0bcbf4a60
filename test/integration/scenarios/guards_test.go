package scenarios_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/awssim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	. "github.com/cloud-ingress/apiserver/test/inprocess"
)

var (
	delegated = Options{Authorizer: ResponderMayNotExpose}
	responder = As(Responder)
)

func held[T v1alpha1.Object](object T) T {
	return Annotated(object, v1alpha1.AnnotationHold, "incident 42")
}

func TestAResponderClosesAndCannotOpen(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		c.Publish(withAccess(Scheme("rh-api", AdminRange), internetRange, time.Hour))
		g.Expect(c.Apply(Strategy(public, DefaultRouter(public)), responder)).To(Answer(200), "stating what is public already widens nothing")
		g.Expect(c.Apply(Strategy(private, DefaultRouter(private)), responder)).To(Answer(200))
		c.WaitReady(Strategy(private))

		unmanaged := Strategy(private, DefaultRouter(private))
		unmanaged.Labels = map[string]string{v1alpha1.LabelLegacyIngressSupport: "false"}
		second := v1alpha1.ApplicationIngress{DNSName: "*.apps2"}
		c.Cloud.Calls().Reset()
		for says, object := range map[string]v1alpha1.Object{
			"api: it would become public":             Strategy(public, DefaultRouter(private)),
			"ingress/default: it would become public": Strategy(private, DefaultRouter(public)),
			"a new public router":                     Strategy(private, DefaultRouter(private), second),
			"api: it is private, and would no longer": Strategy("", DefaultRouter(private)),
			"ingress/default: it is private":          unmanaged,
			"while paused":                            Annotated(Strategy(private, DefaultRouter(private)), v1alpha1.AnnotationPaused, "true"),
			"it would let in 198.51.100.0/24":         Scheme("rh-api", AdminRange, "198.51.100.0/24"),
			"admin/sre: it would let in":              Scheme("sre", AdminRange),
			"203.0.113.0/24 for longer":               withAccess(Scheme("rh-api", AdminRange), internetRange, 2*time.Hour),
			"203.0.113.0/25 for longer":               Scheme("rh-api", AdminRange, "203.0.113.0/25"),
		} {
			g.Expect(c.Apply(object, responder)).To(Answer(403, says, `"expose"`))
			g.Expect(c.Apply(object, responder, DryRun)).To(Answer(403, says))
		}
		g.Expect(c.Delete(Strategy(private), responder)).To(Answer(403, "no longer be managed"))
		g.Expect(c.Cloud.Calls().Writes()).To(BeEmpty())
		g.Expect(c.Apply(Scheme("rh-api", "192.0.2.0/25"), responder)).To(Answer(200))

		g.Expect(c.Delete(Strategy(private))).To(Answer(200))
		g.Expect(c.Apply(Strategy(public), responder)).To(Answer(403, "it would become public"))
		g.Expect(c.Apply(held(Strategy(public)), responder)).To(Answer(403, "it would become public"))
	})
}

func TestANarrowingUnderAHoldIsAnEmergency(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		c.Publish(Scheme("rh-api", AdminRange))
		c.Publish(held(Scheme("rh-api", AdminRange)))
		c.Publish(Strategy(public))
		c.Publish(held(Strategy(public)))
		inject(c, "route53:*", sim.Deny)
		g.Expect(c.Apply(held(Strategy(private)), responder)).To(Answer(200, "it is closed"))
		g.Expect(apiIsOpen(c)).To(BeFalse())
		g.Expect(c.Apply(held(Scheme("rh-api")), As("hive"))).To(Answer(403, "lock everyone out"))
	})
}

func TestAccessCannotBeHiddenInADisabledScheme(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		c.Publish(Scheme("rh-api", AdminRange))
		disabled := Scheme("rh-api", AdminRange)
		disabled.Spec.ManagementAPIServerIngress.Enabled = false
		g.Expect(c.Apply(withAccess(disabled.DeepCopy(), internetRange, time.Hour), responder)).To(Answer(403, "once enabled", internetRange))
		g.Expect(c.Apply(disabled, responder)).To(Answer(200))
	})
}

func TestAHoldBeatsEveryone(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		c.Publish(Strategy(public))
		g.Expect(c.Apply(held(Strategy(private)), responder)).To(Answer(200))
		g.Expect(apiIsOpen(c)).To(BeFalse())

		refusal := Answer(403, `"incident 42"`, "set by sre at "+stored(c, Strategy(private)).Observed().Hold.Since.UTC().Format(time.RFC3339))
		g.Expect(c.Apply(held(Strategy(public)))).To(refusal)
		g.Expect(c.Apply(Strategy(public))).To(refusal)
		g.Expect(c.Apply(held(Strategy("")))).To(refusal)
		g.Expect(c.Delete(Strategy(private))).To(refusal)
		g.Expect(c.Apply(held(Strategy(private, DefaultRouter(private))), responder)).To(Answer(200))

		g.Expect(c.Apply(Strategy(private, DefaultRouter(private)), responder)).To(Answer(403, "the hold would be lifted"))
		g.Expect(c.Apply(Strategy(private, DefaultRouter(private))).Object.Observed().Hold).To(BeNil())
		g.Expect(c.Apply(Strategy(public))).To(Answer(200))
	})
}

func TestAnEmergencyCloseIsNotStoppedByTheRestOfTheCloud(t *testing.T) {
	for _, fault := range []sim.Fault{sim.Deny, sim.Hang} {
		t.Run(string(fault), func(t *testing.T) {
			scenario(t, Options{}, func(g *WithT, c *Cluster) {
				c.Publish(Strategy(public, DefaultRouter(public)))
				inject(c, "route53:*", fault)
				g.Expect(c.Apply(held(Strategy(private, DefaultRouter(private))))).To(Answer(200, "it is closed", "repair will keep trying"))
				g.Expect([]bool{c.IsExposed(sim.APIBackend), c.IsExposed("openshift-ingress/router-default")}).To(HaveEach(BeFalse()))
				g.Expect(condition(c, Strategy(private), v1alpha1.ConditionDegraded).Status).To(BeEquivalentTo("True"))

				c.Cloud.Calls().ClearRules()
				c.WaitReady(Strategy(private))
				g.Expect(controlPlane(c)).To(HaveEach(Not(ContainSubstring(publicBalancer))))
			})
		})
	}
}

func TestABalancerThatIsStillBeingMadeIsNoWayIn(t *testing.T) {
	for name, options := range map[string]awssim.Options{"with a public zone": {}, "with DNS elsewhere": {UserProvisionedDNS: true}} {
		t.Run(name, func(t *testing.T) {
			scenario(t, Options{Cloud: AWS(options)}, func(g *WithT, c *Cluster) {
				c.Publish(Scheme("rh-api", AdminRange))
				c.Publish(Strategy(private))
				g.Expect(c.Apply(Strategy(public))).To(Answer(200, "api is pending"))
				g.Expect(c.Delete(Scheme("rh-api"))).To(Answer(403, "lock everyone out"))
				c.WaitReady(Strategy(public))
				g.Expect(c.Delete(Scheme("rh-api"))).To(Answer(200))
			})
		})
	}
}

func TestTheLastWayInIsKept(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Scheme("rh-api", AdminRange))
		c.Publish(Strategy(private))
		g.Expect(c.Apply(Scheme("rh-api"))).To(Answer(403, "lock everyone out", "allow-lockout=1"))
		g.Expect(c.Delete(Scheme("rh-api"))).To(Answer(403, "lock everyone out"))
		g.Expect(c.Delete(Strategy(private))).To(Answer(200))
		g.Expect(c.Delete(Scheme("rh-api"))).To(Answer(403, "lock everyone out"), "the API is still private, though nothing says so")

		c.Publish(Annotated(Scheme("rh-api", AdminRange, internetRange), v1alpha1.AnnotationAllowLockout, "1"))
		g.Expect(c.Apply(Annotated(Scheme("rh-api"), v1alpha1.AnnotationAllowLockout, "1"))).To(Answer(403, "allow-lockout=2"))
		g.Expect(c.Reaches(Bastion, "rh-api")).To(BeTrue())
		g.Expect(c.Apply(Annotated(Scheme("rh-api"), v1alpha1.AnnotationAllowLockout, "2"))).To(Answer(200, "may lock everyone out"))
		g.Expect(c.Reaches(Bastion, "rh-api")).To(BeFalse())
	})
}

func TestGoingPrivateNeedsAWorkingAdminEndpoint(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Annotated(Scheme("rh-api", AdminRange), v1alpha1.AnnotationPaused, "true"))
		c.Publish(Strategy(public))
		g.Expect(account(c).Console().DeleteBalancer("openshift-kube-apiserver/rh-api")).To(Succeed())
		g.Expect(c.Apply(Strategy(private))).To(Answer(403, "the admin endpoint is not working"), "though its status does not know yet")
		g.Expect(apiIsOpen(c)).To(BeTrue())

		Sleep(Resync)
		g.Expect(c.Apply(held(Strategy(private)))).To(Answer(200, "may lock everyone out"))
		g.Expect(apiIsOpen(c)).To(BeFalse())
	})
}

func TestRequiredRangesStayOnTheAllowList(t *testing.T) {
	scenario(t, Options{RequiredCIDRs: []string{"192.0.2.10"}}, func(g *WithT, c *Cluster) {
		g.Expect(c.Apply(Scheme("rh-api", internetRange))).To(Answer(403, "must keep 192.0.2.10/32"))
		c.Publish(Scheme("rh-api", AdminRange))
		g.Expect(c.Apply(withAccess(Scheme("rh-api", internetRange), AdminRange, time.Hour))).To(Answer(403, "must keep 192.0.2.10/32"))
		g.Expect(c.Apply(Scheme("rh-api", "192.0.2.8/29"))).To(Answer(200))
	})
}

func TestHistoryTellsWhoDidWhatAndStaysBounded(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		history := func() []v1alpha1.HistoryEntry {
			entries, err := c.History(Strategy(public))
			g.Expect(err).NotTo(HaveOccurred())
			return entries
		}
		entry := func(user, action string, outcome v1alpha1.Outcome, change string) OmegaMatcher {
			return And(HaveField("User", user), HaveField("Action", action), HaveField("Outcome", outcome), HaveField("Changes", ContainElement(HavePrefix(change))))
		}
		c.Apply(Strategy(private), responder)
		for range 3 {
			c.Apply(Strategy(public), responder)
		}
		c.Publish(Strategy(public))
		opened := entry("admin", "update", v1alpha1.OutcomePending, "api: external (was internal)")
		g.Expect(history()[:3]).To(HaveExactElements(
			entry("sre", "create", v1alpha1.OutcomeDone, "api: internal"),
			And(entry("sre", "update", v1alpha1.OutcomeRefused, "api: external"), HaveField("Count", BeEquivalentTo(3))),
			opened,
		))
		g.Expect(history()).To(ContainElement(entry("admin", "finish", v1alpha1.OutcomeDone, "point api."+Domain)))

		for i := range 2 * publish.MaxHistory {
			g.Expect(c.Apply(Strategy(public, v1alpha1.ApplicationIngress{DNSName: fmt.Sprintf("*.apps%d", i)}), responder)).To(Answer(403))
		}
		g.Expect(c.Delete(Strategy(public))).To(Answer(200))
		g.Expect(history()).To(And(HaveLen(publish.MaxHistory), ContainElement(opened)), "refusals push out no change, and a delete erases nothing")
	})
}

func TestAnOverrideCannotBeBornWithTheObject(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		g.Expect(c.Apply(Annotated(Scheme("rh-api", AdminRange), v1alpha1.AnnotationAllowLockout, "1"))).To(Answer(403, "would leave a new one unguarded"))
	})
}

func TestProlongedAccessIsInTheHistory(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(withAccess(Scheme("rh-api", AdminRange), internetRange, time.Hour))
		c.Publish(Scheme("rh-api", AdminRange, internetRange))
		g.Expect(c.History(Scheme("rh-api"))).To(ContainElement(HaveField("Changes", ContainElement(HaveSuffix(internetRange+" for longer")))))
		g.Expect(c.History(Scheme("rh-api"))).To(ContainElement(HaveField("Changes", ContainElement(MatchRegexp("until 2000-.*Z: incident$")))))
	})
}

func TestAnAllowListIsAProtectionToo(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		router := DefaultRouter(public)
		router.AllowedCIDRBlocks = []string{AdminRange}
		c.Publish(Strategy("", router))
		g.Expect(c.Delete(Strategy(""), responder)).To(Answer(403, "its allow-list would no longer be managed"))
	})
}

func TestAnInternalAdminEndpointIsNoWayIn(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Scheme("rh-api", AdminRange))
		service := adminService(c, "rh-api")
		service.Annotations["service.beta.kubernetes.io/aws-load-balancer-internal"] = "true"
		g.Expect(c.World.Cluster.Update(c.T.Context(), service)).To(Succeed())
		g.Expect(c.Apply(Strategy(private))).To(Answer(403, "not working"))
	})
}

func TestAnEmergencyThatCannotCloseSaysThatTheAPIIsOpen(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		inject(c, "DescribeTargetGroups", sim.Deny)
		inject(c, "DeleteLoadBalancer", sim.Deny)
		reply := c.Apply(held(Strategy(private)))
		g.Expect(reply).To(Answer(200, "DeleteLoadBalancer", "repair will keep trying"))
		g.Expect(reply.Object.Observed().Endpoints).To(ConsistOf(HaveField("Scope", public)))
	})
}

func TestAnEmergencyPlanClosesTheAPIFirst(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		g.Expect(c.Apply(held(Strategy(private, DefaultRouter(private))), DryRun)).To(Answer(200, "step 1: delete the public load balancer"))
	})
}

func TestALockOutRefusalDoesNotGuessAtAnAPIThatWasNotRead(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		c.Publish(Scheme("rh-api", AdminRange))
		c.Publish(held(Scheme("rh-api", AdminRange)))
		g.Expect(c.Apply(held(Scheme("rh-api")), responder)).To(Answer(403, "not known whether the API is public", "allow-lockout=1"))
	})
}
