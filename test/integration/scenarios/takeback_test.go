package scenarios_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	. "github.com/cloud-ingress/apiserver/test/inprocess"
)

// Had a responder not edited the object, a sync would change nothing. So it must not reopen what was closed by hand.

func TestASyncThatTakesBackAnEditLeavesAClosedRouterClosed(t *testing.T) {
	manifest := func() *v1alpha1.PublishingStrategy { return Strategy("", DefaultRouter(public)) }
	closeByHand := func(c *Cluster) { editDefaultRouter(c, scopeTo(operatorv1.InternalLoadBalancer)) }
	for name, disturb := range map[string]func(*WithT, *Cluster){
		"the edit closes it too": func(g *WithT, c *Cluster) {
			c.Publish(paused(manifest()))
			closeByHand(c)
			g.Expect(c.Apply(paused(Strategy("", DefaultRouter(private))), responder)).To(Answer(200))
		},
		"the edit came before the pause": func(g *WithT, c *Cluster) {
			g.Expect(c.Apply(listedRouter("", AdminRange), responder)).To(Answer(200))
			c.Publish(paused(listedRouter("", AdminRange)))
			closeByHand(c)
		},
		"the edit drops the entry": func(g *WithT, c *Cluster) {
			c.Publish(paused(manifest()))
			closeByHand(c)
			g.Expect(c.Apply(paused(Strategy("")), responder)).To(Answer(200))
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, delegated, func(g *WithT, c *Cluster) {
				c.Publish(manifest())
				disturb(g, c)
				Sleep(5 * time.Minute)
				g.Expect(c.Apply(paused(manifest()))).To(Answer(200, "narrowed by hand", "resume the object"))
				g.Expect(IsReady(stored(c, manifest()))).To(BeFalse())
				Sleep(10 * time.Minute)
				g.Expect(c.IsExposed(routerBalancer)).To(BeFalse())

				c.Publish(manifest())
				g.Expect(reachesRouter(c, Internet)).To(BeTrue(), "once resumed")
			})
		})
	}
}

func TestASyncThatTakesBackAnEditLeavesANarrowedAdminListNarrow(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		c.Publish(paused(Scheme("rh-api", AdminRange, internetRange)))
		editAdminService(g, c, func(s *corev1.ServiceSpec) { s.LoadBalancerSourceRanges = []string{AdminRange} })
		g.Expect(c.Apply(paused(Scheme("rh-api", AdminRange)), responder)).To(Answer(200))
		g.Expect(c.Apply(paused(Scheme("rh-api", AdminRange, internetRange)))).To(Answer(200, "narrowed by hand"))
		Sleep(5 * time.Minute)
		g.Expect(adminIsRight(c)).To(BeTrue())

		c.Publish(paused(Scheme("rh-api", "0.0.0.0/0")))
		g.Expect(c.Reaches(Internet, "rh-api")).To(BeTrue(), "a write that asks for more than before is applied")
	})
}

func TestAPausedObjectThatNobodyHasTouchedByHandClosesAndReopens(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		c.Publish(paused(Strategy(public, DefaultRouter(public))))
		c.Publish(paused(Strategy(private, DefaultRouter(private))))
		c.Publish(paused(Strategy(public, DefaultRouter(public))))
		g.Expect(openToAll(c)).To(ConsistOf(sim.APIBackend, routerBalancer))
	})
}

func TestAResponderCannotClearTheWayForASyncByEndingThePause(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		c.Publish(paused(Scheme("rh-api", AdminRange, internetRange)))
		editAdminService(g, c, func(s *corev1.ServiceSpec) { s.LoadBalancerSourceRanges = []string{AdminRange} })
		refused := Answer(403, "if someone has closed it", `"expose"`)
		g.Expect(c.Apply(Scheme("rh-api"), responder)).To(refused, "in one write")

		g.Expect(c.Apply(paused(Scheme("rh-api")), responder)).To(Answer(200))
		Sleep(5 * time.Minute)
		g.Expect(c.Apply(Scheme("rh-api"), responder)).To(refused, "in a second")
		g.Expect(c.Delete(Scheme("rh-api"), responder)).To(refused)
		g.Expect(c.Apply(held(Scheme("rh-api")), responder)).To(refused)
		g.Expect(c.Apply(held(Scheme("rh-api")))).To(Answer(200))
	})
}

func TestASyncLeavesClosedARouterThatAResponderRemovedAndListedAgain(t *testing.T) {
	with := func(shop ...v1alpha1.ApplicationIngress) *v1alpha1.PublishingStrategy {
		return paused(Strategy("", shop...))
	}
	manifest := v1alpha1.ApplicationIngress{DNSName: "*.shop", AllowedCIDRBlocks: []string{AdminRange, internetRange}}
	for name, narrowsFirst := range map[string]bool{"narrowed before": true, "narrowed afterwards": false} {
		t.Run(name, func(t *testing.T) {
			scenario(t, delegated, func(g *WithT, c *Cluster) {
				c.Publish(with(manifest))
				relisted := manifest
				relisted.Listening = private
				if narrowsFirst {
					c.RestrictRouter("shop", AdminRange)
					relisted.AllowedCIDRBlocks = nil
				}
				for _, edit := range []*v1alpha1.PublishingStrategy{with(), with(relisted)} {
					g.Expect(c.Apply(edit, responder)).To(Answer(200))
					Sleep(5 * time.Minute)
				}
				if !narrowsFirst {
					c.RestrictRouter("shop", AdminRange)
				}
				g.Expect(c.Apply(with(manifest))).To(Answer(200, "narrowed by hand"))
				Sleep(10 * time.Minute)
				g.Expect(c.IsExposed(shopBalancer)).To(BeFalse())
			})
		})
	}
}

func TestAnotherObjectDoesNotMakeTheServerForgetAnEdit(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		c.Publish(paused(Strategy("", DefaultRouter(public))))
		g.Expect(c.Apply(paused(Strategy("")), responder)).To(Answer(200))
		for _, other := range []*v1alpha1.PublishingStrategy{Strategy("", DefaultRouter(public)), Strategy("")} {
			other.Name = "other"
			g.Expect(c.Apply(other, responder)).To(Answer(200))
		}
		editDefaultRouter(c, scopeTo(operatorv1.InternalLoadBalancer))
		g.Expect(c.Apply(paused(Strategy("", DefaultRouter(public))))).To(Answer(200, "narrowed by hand"))
	})
}

func TestAWriteThatUndoesAChangeByHandSaysSo(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		c.Publish(paused(withAccess(Scheme("rh-api", AdminRange, internetRange), "198.51.100.0/24", time.Hour)))
		editAdminService(g, c, func(s *corev1.ServiceSpec) { s.LoadBalancerSourceRanges = []string{AdminRange} })
		revoked := paused(Scheme("rh-api", AdminRange, internetRange))
		g.Expect(c.Apply(revoked, responder)).To(Answer(403, "under a hold"))
		g.Expect(c.Apply(revoked)).To(Answer(200, "undoes a change by hand", internetRange))
	})
}

func TestAChangeThatTakesNothingBackIsAppliedToAPausedRouter(t *testing.T) {
	scenario(t, delegated, func(g *WithT, c *Cluster) {
		certified := func(name string) *v1alpha1.PublishingStrategy {
			strategy := paused(listedRouter("", AdminRange, internetRange))
			strategy.Spec.ApplicationIngress[0].Certificate = &v1alpha1.Certificate{Name: name}
			return strategy
		}
		g.Expect(c.Apply(certified("a"))).To(Answer(200))
		g.Expect(c.Apply(certified("b"))).To(Answer(200))
		Sleep(5 * time.Minute)
		c.RestrictRouter("default", AdminRange)
		Sleep(5 * time.Minute)
		g.Expect(c.Apply(certified("c"))).To(Answer(200, "undoes a change by hand"))
		g.Expect(c.Router("default").Spec.DefaultCertificate.Name).To(Equal("c"))
	})
}
