package scenarios_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/router/openshift"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/awssim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	. "github.com/cloud-ingress/apiserver/test/inprocess"
)

type drift struct {
	api       v1alpha1.Listening
	endpoint  string
	cause     func(*Cluster) error
	corrected func(*Cluster) bool
	// takes is how long the cloud needs after the repair.
	takes time.Duration
}

func apiIsOpen(c *Cluster) bool { return c.Reaches(Internet, "api") }

func adminIsRight(c *Cluster) bool {
	return c.Reaches(Bastion, "rh-api") && !c.Reaches(Internet, "rh-api")
}

var drifts = map[string]drift{
	"the public balancer is deleted": {
		api: public, endpoint: "api", corrected: apiIsOpen, takes: 6 * time.Minute,
		cause: func(c *Cluster) error { return account(c).Console().DeleteBalancer(publicBalancer) },
	},
	"the public balancer is recreated": {
		api: private, endpoint: "api", corrected: func(c *Cluster) bool { return !c.IsExposed(sim.APIBackend) },
		cause: func(c *Cluster) error { return account(c).Console().RecreateExternal(true) },
	},
	"the API's record is changed": {
		api: public, endpoint: "api", corrected: apiIsOpen,
		cause: func(c *Cluster) error {
			return account(c).Console().PointRecord(awssim.PublicZone, "api."+Domain, internalBalancer)
		},
	},
	"the admin record is deleted": {
		api: private, endpoint: "admin/rh-api", corrected: adminIsRight,
		cause: func(c *Cluster) error { return account(c).Console().DeleteRecord(awssim.PublicZone, "rh-api."+Domain) },
	},
	"the admin balancer is deleted in the console": {
		api: private, endpoint: "admin/rh-api", corrected: adminIsRight, takes: 2 * time.Second,
		cause: func(c *Cluster) error { return account(c).Console().DeleteBalancer("openshift-kube-apiserver/rh-api") },
	},
	"the admin Service loses its allow-list and its labels": {
		api: private, endpoint: "admin/rh-api", corrected: adminIsRight,
		cause: func(c *Cluster) error {
			return cluster.Patch(c.T.Context(), c.World.Cluster, adminService(c, "rh-api"), func(service *corev1.Service) error {
				service.Labels, service.Spec.LoadBalancerSourceRanges = nil, nil
				return nil
			})
		},
	},
	"the admin Service is deleted": {
		api: private, endpoint: "admin/rh-api", corrected: adminIsRight,
		cause: func(c *Cluster) error { return c.World.Cluster.Delete(c.T.Context(), adminService(c, "rh-api")) },
	},
	"the router is made public": {
		api: private, endpoint: "ingress/default", corrected: func(c *Cluster) bool { return !c.IsExposed("openshift-ingress/router-default") },
		cause: func(c *Cluster) error {
			router, err := cluster.Find[operatorv1.IngressController](c.T.Context(), c.World.Cluster, openshift.OperatorNamespace, "default")
			if err != nil {
				return err
			}
			router.Spec.EndpointPublishingStrategy.LoadBalancer.Scope = operatorv1.ExternalLoadBalancer
			return c.World.Cluster.Update(c.T.Context(), router)
		},
	},
}

func TestDriftIsCorrectedWithinOneResync(t *testing.T) {
	for name, d := range drifts {
		t.Run(name, func(t *testing.T) {
			scenario(t, Options{}, func(g *WithT, c *Cluster) {
				c.Publish(Scheme("rh-api", AdminRange))
				c.Publish(Strategy(d.api, DefaultRouter(private)))
				Sleep(time.Second)
				counted := CounterTotal(c.T, "cloud_ingress_drift_total", d.endpoint)
				g.Expect(d.cause(c)).To(Succeed())
				Sleep(Resync + d.takes)
				g.Expect(d.corrected(c)).To(BeTrue())
				g.Expect(c.Events()).To(ContainElements(HavePrefix("Drifted: "+d.endpoint), HavePrefix("Repaired")))
				g.Expect(CounterTotal(c.T, "cloud_ingress_drift_total", d.endpoint)).To(Equal(counted + 1))
				c.WaitReady(Scheme("rh-api"))
				c.WaitReady(Strategy(d.api))
			})
		})
	}
}

func TestPausedDriftIsReportedAndLeft(t *testing.T) {
	for name, d := range drifts {
		t.Run(name, func(t *testing.T) {
			scenario(t, Options{}, func(g *WithT, c *Cluster) {
				objects := []v1alpha1.Object{Scheme("rh-api", AdminRange), Strategy(d.api, DefaultRouter(private))}
				for _, object := range objects {
					c.Publish(Annotated(object, v1alpha1.AnnotationPaused, "true"))
				}
				Sleep(time.Minute)
				c.Cloud.Calls().Reset()
				g.Expect(d.cause(c)).To(Succeed())
				Sleep(5 * Resync)
				g.Expect(d.corrected(c)).To(BeFalse())
				g.Expect(c.Cloud.Calls().Writes()).To(BeEmpty())
				g.Expect(c.Events()).To(ContainElement(HavePrefix("Drifted: " + d.endpoint)))
				g.Expect([]string{condition(c, objects[0], v1alpha1.ConditionDegraded).Reason, condition(c, objects[1], v1alpha1.ConditionDegraded).Reason}).
					To(ConsistOf("Drifted", "AsExpected"))

				for _, object := range objects {
					c.Publish(Annotated(object, v1alpha1.AnnotationPaused, "false"))
				}
				g.Expect(d.corrected(c)).To(BeTrue())
			})
		})
	}
}

func TestAFailedWriteDoesNotOpenWhatAPausedObjectLeftClosed(t *testing.T) {
	scenario(t, Options{}, func(g *WithT, c *Cluster) {
		c.Publish(Annotated(Strategy(public), v1alpha1.AnnotationPaused, "true"))
		g.Expect(account(c).Console().DeleteBalancer(publicBalancer)).To(Succeed())
		inject(c, "ChangeResourceRecordSets", sim.Deny)
		g.Expect(c.Apply(Annotated(Strategy(private), v1alpha1.AnnotationPaused, "true"))).To(Answer(502))
		c.Cloud.Calls().ClearRules()
		Sleep(10 * time.Minute)
		g.Expect(c.IsExposed(sim.APIBackend)).To(BeFalse())
	})
}

func TestRepairBacksOffAndStarvesNoWriter(t *testing.T) {
	for _, fault := range []sim.Fault{sim.Deny, sim.Hang} {
		t.Run(string(fault), func(t *testing.T) {
			scenario(t, Options{}, func(g *WithT, c *Cluster) {
				c.Publish(Strategy(private))
				g.Expect(account(c).Console().RecreateExternal(true)).To(Succeed())
				inject(c, "DeleteLoadBalancer", fault)
				for i := range 200 {
					g.Expect(c.Apply(Annotated(Strategy(private), "round", string(rune('a'+i%2))))).To(Answer(200))
					Sleep(3 * time.Second)
				}
				g.Expect(condition(c, Strategy(private), v1alpha1.ConditionDegraded).Message).To(ContainSubstring("DeleteLoadBalancer"))

				c.Cloud.Calls().Reset()
				Sleep(10 * time.Minute)
				g.Expect(len(c.Cloud.Calls().Writes())).To(BeNumerically("<=", 25), "at most two attempts in each resync")
				c.Cloud.Calls().ClearRules()
				Sleep(Resync + 15*time.Second)
				g.Expect(c.IsExposed(sim.APIBackend)).To(BeFalse())
			})
		})
	}
}

func TestARepairThatWouldOpenTheAPICanBeCalledOff(t *testing.T) {
	for name, callOff := range map[string]func(*Cluster) Reply{
		"by a pause":  func(c *Cluster) Reply { return c.Apply(Annotated(Strategy(public), v1alpha1.AnnotationPaused, "true")) },
		"by a delete": func(c *Cluster) Reply { return c.Delete(Strategy(public)) },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, Options{}, func(g *WithT, c *Cluster) {
				c.Publish(Strategy(public))
				inject(c, "CreateLoadBalancer", sim.Deny)
				g.Expect(account(c).Console().DeleteBalancer(publicBalancer)).To(Succeed())
				Sleep(2 * Resync)
				g.Expect(callOff(c)).To(Answer(200))
				c.Cloud.Calls().ClearRules()
				Sleep(10 * time.Minute)
				g.Expect(c.IsExposed(sim.APIBackend)).To(BeFalse())
			})
		})
	}
}
