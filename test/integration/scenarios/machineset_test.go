package scenarios_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/machines"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/gcpsim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	. "github.com/cloud-ingress/apiserver/test/inprocess"
)

const emergencyWay = "kubectl cloudingress private --hold REASON"

// masters is a public cluster whose stand-ins have caches.
type masters struct {
	*WithT
	*Cluster
}

func withMasters(t *testing.T, options Options, test func(masters)) {
	t.Helper()
	options.Operators.CacheLag = 20 * time.Millisecond
	scenario(t, options, func(g *WithT, c *Cluster) {
		c.Publish(Strategy(public))
		test(masters{g, c})
	})
}

func (m masters) set() *unstructured.Unstructured {
	set := &unstructured.Unstructured{}
	set.SetGroupVersionKind(machines.SetKind)
	key := client.ObjectKey{Namespace: machines.Namespace, Name: "cluster"}
	m.Expect(m.World.Cluster.Get(m.T.Context(), key, set)).To(Succeed())
	return set
}

func (m masters) strategy() string {
	strategy, _, _ := unstructured.NestedString(m.set().Object, "spec", "strategy", "type")
	return strategy
}

func (m masters) patch(object client.Object, patch string) {
	m.Expect(m.World.Cluster.Patch(m.T.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch)))).To(Succeed())
}

func (m masters) patchTemplate(providerSpec string) {
	machine := `{"spec":{"providerSpec":{"value":` + providerSpec + `}}}`
	m.patch(m.set(), `{"spec":{"template":{"machines_v1beta1_machine_openshift_io":`+machine+`}}}`)
}

func (m masters) stall(kind string, duration time.Duration) {
	m.Expect(m.Operators.StallWatch(kind, duration)).To(Succeed())
}

// duringTheHold acts once, just after the first edit of a Machine.
func (m masters) duringTheHold(act func()) {
	once := sync.OnceFunc(act)
	m.HostCalls.AfterEffect(func(call sim.Call) {
		if call.Operation == "PatchMachine" {
			once()
		}
	})
}

func (m masters) node(index int) *corev1.Node {
	name, _, _ := unstructured.NestedString(m.Masters()[index].Object, "status", "nodeRef", "name")
	node := &corev1.Node{}
	m.Expect(m.World.Cluster.Get(m.T.Context(), client.ObjectKey{Name: name}, node)).To(Succeed())
	return node
}

// addTwin creates a second Machine with a master's index, as its replacement would be.
func (m masters) addTwin(of unstructured.Unstructured) {
	twin := &unstructured.Unstructured{Object: map[string]any{"spec": of.Object["spec"]}}
	twin.SetGroupVersionKind(machines.MachineKind)
	twin.SetNamespace(machines.Namespace)
	twin.SetName(strings.Replace(of.GetName(), "-master-", "-master-new-", 1))
	twin.SetLabels(of.GetLabels())
	m.Expect(m.World.Cluster.Create(m.T.Context(), twin)).To(Succeed())
}

// endsPrivate also checks that the set has its own strategy back, and that no master was replaced.
func (m masters) endsPrivate() {
	m.T.Helper()
	m.WaitReady(Strategy(private))
	Sleep(time.Minute)
	m.Expect(m.IsExposed(sim.APIBackend)).To(BeFalse())
	m.Expect(controlPlane(m.Cluster)).To(HaveEach(Not(Or(ContainSubstring(publicBalancer), ContainSubstring("held")))))
	m.Expect(m.strategy()).To(Equal("RollingUpdate"))
	m.Expect(m.Operators.Rolls()).To(BeZero())
}

func TestACloseWaitsUntilTheOperatorHasSeenTheHold(t *testing.T) {
	withMasters(t, Options{}, func(m masters) {
		m.stall(machines.SetKind.Kind, 3*time.Second)
		m.Expect(m.Apply(Strategy(private))).To(Answer(200))
		m.Expect(m.IsExposed(sim.APIBackend)).To(BeFalse())
		m.endsPrivate()
	})
}

func TestACloseIsRefusedIfTheOperatorDoesNotSeeTheHold(t *testing.T) {
	withMasters(t, Options{}, func(m masters) {
		cloud, before := m.Cloud.Inventory(), controlPlane(m.Cluster)
		m.stall(machines.SetKind.Kind, time.Hour)
		m.Expect(m.Apply(Strategy(private))).To(Answer(502, "is not keeping up", emergencyWay, "nothing has changed"))
		m.Expect(m.Changes(cloud)).To(BeEmpty())
		m.Expect(controlPlane(m.Cluster)).To(Equal(before))

		m.Expect(m.Apply(Annotated(Strategy(private), v1alpha1.AnnotationHold, "incident"))).To(Answer(200, "api is pending"))
		m.Expect(m.IsExposed(sim.APIBackend)).To(BeFalse())
		Sleep(55 * time.Minute)
		m.Expect(controlPlane(m.Cluster)).To(HaveEach(ContainSubstring(publicBalancer)))
		m.endsPrivate()
	})
}

func TestTheOwnersOwnOnDeleteMustBeSeenToo(t *testing.T) {
	withMasters(t, Options{}, func(m masters) {
		m.stall(machines.SetKind.Kind, 3*time.Second)
		m.patch(m.set(), `{"spec":{"strategy":{"type":"OnDelete"}}}`)
		m.Publish(Strategy(private))
		Sleep(time.Minute)
		m.Expect(m.strategy()).To(Equal("OnDelete"))
		m.Expect(m.Operators.Rolls()).To(BeZero())
	})
}

func TestTheHoldLastsUntilTheOperatorHasSeenTheMachines(t *testing.T) {
	withMasters(t, Options{}, func(m masters) {
		m.stall(machines.MachineKind.Kind, 10*time.Minute)
		m.Expect(m.Apply(Strategy(private))).To(Answer(200, "api is pending"))
		Sleep(9 * time.Minute)
		m.Expect(m.strategy()).To(Equal("OnDelete"))
		m.endsPrivate()
	})
}

func TestAnOpeningDoesNotWaitForTheRelease(t *testing.T) {
	withMasters(t, Options{}, func(m masters) {
		m.Publish(Strategy(private))
		m.duringTheHold(func() { m.stall(machines.MachineKind.Kind, 20*time.Minute) })
		m.Expect(m.Apply(Strategy(public))).To(Answer(200, "api is pending"))
		Sleep(10 * time.Minute)
		m.Expect(m.Reaches(Internet, "api")).To(BeTrue())
		m.Expect(m.strategy()).To(Equal("OnDelete"))
		m.WaitReady(Strategy(public))
		m.Expect(m.strategy()).To(Equal("RollingUpdate"))
	})
}

func TestWithTheOperatorDownOnlyAnEmergencyClosesPastAnActiveSet(t *testing.T) {
	withMasters(t, Options{}, func(m masters) {
		m.SetDown(operators.MachineSetOperator)
		refusal := Answer(502, "operator is down", "control-plane-machine-set-operator", emergencyWay, "Nothing has changed")
		m.Expect(m.Apply(Strategy(private), DryRun)).To(refusal)
		m.Expect(m.Apply(Strategy(private))).To(refusal)
		m.Expect(m.Cloud.Calls().Writes()).To(BeEmpty())

		reply := m.Apply(Annotated(Strategy(private), v1alpha1.AnnotationHold, "incident"))
		m.Expect(reply).To(Answer(200, "operator is down"))
		m.Expect(reply.Text()).NotTo(ContainSubstring(emergencyWay))
		m.Expect(m.IsExposed(sim.APIBackend)).To(BeFalse())
		m.Expect(m.Reaches(VPC, "api")).To(BeTrue())

		Sleep(time.Hour)
		m.SetDown(0)
		m.endsPrivate()
	})
}

func TestWithTheOperatorDownAnInactiveSetStopsNothing(t *testing.T) {
	withMasters(t, Options{Operators: operators.Options{MachineSet: operators.Inactive}}, func(m masters) {
		m.SetDown(operators.MachineSetOperator)
		for _, scope := range []v1alpha1.Listening{private, public, private} {
			m.Publish(Strategy(scope))
			m.Expect(m.Reaches(Internet, "api")).To(Equal(scope == public))
		}
		m.SetDown(0)
		m.endsPrivate()
	})
}

func TestTheHoldEndsWhateverBefallsAMaster(t *testing.T) {
	for name, befall := range map[string]func(masters){
		"it is NotReady": func(m masters) {
			node := m.node(0)
			node.Status.Conditions[0].Status = corev1.ConditionUnknown
			node.Status.Conditions[0].LastTransitionTime = metav1.NewTime(time.Now().Add(-time.Hour))
			m.Expect(m.World.Cluster.Status().Update(m.T.Context(), node)).To(Succeed())
		},
		"its Node is gone": func(m masters) { m.Expect(m.World.Cluster.Delete(m.T.Context(), m.node(0))).To(Succeed()) },
		"it is deleted":    func(m masters) { m.Expect(m.World.Cluster.Delete(m.T.Context(), &m.Masters()[0])).To(Succeed()) },
	} {
		t.Run(name+" before the hold", func(t *testing.T) {
			withMasters(t, Options{}, func(m masters) {
				befall(m)
				Sleep(time.Second)
				m.Expect(m.Apply(Strategy(private))).To(Answer(200))
				m.endsPrivate()
			})
		})
		t.Run(name+" during the hold", func(t *testing.T) {
			withMasters(t, Options{}, func(m masters) {
				m.duringTheHold(func() { befall(m) })
				m.Expect(m.Apply(Strategy(private))).To(Answer(200))
				m.endsPrivate()
			})
		})
	}
}

func TestTheHoldEndsWhenAReplacedMasterGoes(t *testing.T) {
	withMasters(t, Options{}, func(m masters) {
		// As etcd's hook does, this keeps the old master beside its replacement.
		old := m.Masters()[0]
		m.patch(&old, `{"metadata":{"finalizers":["example.com/etcd"]}}`)
		m.SetDown(operators.MachineSetOperator)
		m.addTwin(old)
		Sleep(time.Second)
		m.SetDown(operators.MachineController)
		Sleep(time.Second)
		m.Expect(m.set().Object["status"]).To(HaveKeyWithValue("updatedReplicas", int64(4)))

		m.duringTheHold(func() { m.patch(&old, `{"metadata":{"finalizers":null}}`) })
		m.Expect(m.Apply(Strategy(private))).To(Answer(200))
		m.endsPrivate()
		m.Expect(m.Masters()).To(HaveLen(3))
	})
}

func TestAMachineMadeFromTheOldTemplateIsEditedBeforeTheRelease(t *testing.T) {
	withMasters(t, Options{NoRepair: true}, func(m masters) {
		old := m.Masters()[0]
		m.duringTheHold(func() { m.addTwin(old) })
		m.Expect(m.Apply(Strategy(private))).To(Answer(200))
		m.Expect(controlPlane(m.Cluster)).To(HaveEach(Not(ContainSubstring(publicBalancer))))
		m.Expect(m.strategy()).To(Equal("RollingUpdate"))
	})
}

func TestARollThatSomeoneAsksForDuringTheHoldGoesAhead(t *testing.T) {
	withMasters(t, Options{}, func(m masters) {
		m.duringTheHold(func() { m.patchTemplate(`{"instanceType":"m6i.4xlarge"}`) })
		m.Publish(Strategy(private))
		Sleep(time.Minute)
		m.Expect(controlPlane(m.Cluster)).To(HaveEach(And(ContainSubstring("m6i.4xlarge"), Not(ContainSubstring(publicBalancer)))))
		m.Expect(m.Operators.Rolls()).To(Equal(3))
	})
}

// relist gives the template and every Machine one list of balancers, with no roll.
func (m masters) relist(providerSpec string) {
	m.patch(m.set(), `{"spec":{"strategy":{"type":"OnDelete"}}}`)
	Sleep(time.Second)
	m.patchTemplate(providerSpec)
	for _, master := range m.Masters() {
		m.patch(&master, `{"spec":{"providerSpec":{"value":`+providerSpec+`}}}`)
	}
	m.patch(m.set(), `{"spec":{"strategy":{"type":"RollingUpdate"}}}`)
	Sleep(time.Second)
}

func TestTakingOutTheLastEntryLeavesNoEmptyList(t *testing.T) {
	withMasters(t, Options{}, func(m masters) {
		m.relist(`{"loadBalancers":[{"name":"` + publicBalancer + `","type":"network"}]}`)
		m.Expect(m.Apply(Strategy(private))).To(Answer(200))
		m.endsPrivate()
	})
}

func TestAnOpeningThatFailsAmongTheMachinesEndsItsHoldOnGCP(t *testing.T) {
	withMasters(t, Options{Cloud: GCP(gcpsim.Options{Timings: sim.QuickTimings})}, func(m masters) {
		m.Publish(Strategy(private))
		m.relist(`{"targetPools":null}`)
		before, last := controlPlane(m.Cluster), m.Masters()[2].GetName()
		m.HostCalls.Intercept(func(call sim.Call) sim.Fault {
			if call.Operation == "PatchMachine" && strings.HasSuffix(call.Resource, last) {
				return sim.Refuse
			}
			return sim.NoFault
		})
		m.Expect(m.Apply(Strategy(public))).To(Answer(502, last))
		m.endsPrivate()
		m.Expect(controlPlane(m.Cluster)).To(Equal(before))
	})
}

func TestAbandonGivesTheStrategyBackOnlyIfNoMasterWouldBeReplaced(t *testing.T) {
	for operation, strategy := range map[string]string{"PatchMachine": "OnDelete", "DeleteLoadBalancer": "RollingUpdate"} {
		t.Run(operation, func(t *testing.T) {
			withMasters(t, Options{}, func(m masters) {
				kill := func(call sim.Call) {
					if call.Operation == operation {
						m.Kill()
					}
				}
				m.HostCalls.AfterEffect(kill)
				m.Cloud.Calls().AfterEffect(kill)
				m.Expect(m.Apply(Strategy(private)).Err).To(HaveOccurred())
				m.Expect(machines.Resume(m.T.Context(), m.World.Cluster)).NotTo(BeEmpty())
				Sleep(time.Minute)
				m.Expect(m.strategy()).To(Equal(strategy))
				m.Expect(m.set().GetAnnotations()).To(BeEmpty())
				m.Expect(m.Operators.Rolls()).To(BeZero())
			})
		})
	}
}
