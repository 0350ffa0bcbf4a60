package operators_test

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
)

const templatePatch = `{"spec":{"template":{"machines_v1beta1_machine_openshift_io":%s}}}`

func raw(kind schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

func machineSet() *unstructured.Unstructured {
	return raw(operators.MachineSetKind, "openshift-machine-api", "cluster")
}

func (h harness) master(index int) *unstructured.Unstructured {
	return raw(operators.MachineKind, "openshift-machine-api", h.Cloud.Installation().Masters[index].Name)
}

func (h harness) phases() (phases []string) {
	var machines unstructured.UnstructuredList
	machines.SetGroupVersionKind(operators.MachineKind)
	h.Expect(h.Cluster.List(h.ctx, &machines)).To(Succeed())
	for _, machine := range machines.Items {
		phase, _, _ := unstructured.NestedString(machine.Object, "status", "phase")
		phases = append(phases, phase)
	}
	return phases
}

// listing is a Machine patch that lists the cluster's balancers with these suffixes.
func (h harness) listing(suffixes ...string) string {
	var balancers []map[string]string
	for _, suffix := range suffixes {
		balancers = append(balancers, map[string]string{"name": h.Cloud.Installation().Infrastructure.InfrastructureName + suffix, "type": "network"})
	}
	list, err := json.Marshal(balancers)
	h.Expect(err).NotTo(HaveOccurred())
	return `{"spec":{"providerSpec":{"value":{"loadBalancers":` + string(list) + `}}}}`
}

var threeRunning = slices.Repeat([]string{"Running"}, 3)

func TestEditingOneMachineRollsIt(t *testing.T) {
	onAWS(t, recent, func(h harness) {
		h.patch(h.master(1), "%s", h.listing("-int"))
		h.Expect(h.Operators.Rolls()).To(Equal(1))
		h.Expect(h.exists(h.master(1))).To(BeFalse())
		h.Expect(h.phases()).To(Equal(threeRunning))
	})
}

func TestReorderingTheTemplateRollsEveryMaster(t *testing.T) {
	onAWS(t, recent, func(h harness) {
		h.patch(machineSet(), templatePatch, h.listing("-ext", "-int"))
		h.Expect(h.Operators.Rolls()).To(Equal(3))
		h.Expect(h.phases()).To(Equal(threeRunning))
		h.Expect(h.Cloud.Reach(stranger, "api."+h.domain(), 6443).Reached).To(BeTrue())
	})
}

func TestOnDeleteOnlyReportsAndReplacesWhatIsDeleted(t *testing.T) {
	onAWS(t, recent, func(h harness) {
		h.patch(machineSet(), `{"spec":{"strategy":{"type":"OnDelete"}}}`)
		h.patch(machineSet(), templatePatch, h.listing("-int"))
		h.patch(h.master(0), "%s", h.listing("-int"))
		h.delete(h.master(1))
		set := read(h, machineSet())
		h.Expect(set.Object["status"]).To(And(HaveKeyWithValue("observedGeneration", set.GetGeneration()),
			HaveKeyWithValue("replicas", int64(3)), HaveKeyWithValue("updatedReplicas", int64(2))))

		h.patch(h.master(2), "%s", h.listing("-int"))
		h.patch(machineSet(), `{"spec":{"strategy":{"type":"RollingUpdate"}}}`)
		h.Expect(h.Operators.Rolls()).To(BeZero())
	})
}

func TestAMissingBalancerStrandsOldAndNewMasters(t *testing.T) {
	onAWS(t, recent, func(h harness) {
		h.patch(machineSet(), `{"spec":{"strategy":{"type":"OnDelete"}}}`)
		h.patch(machineSet(), templatePatch, h.listing("-int", "-gone"))
		h.patch(h.master(0), "%s", h.listing("-int", "-gone"))
		h.Expect(h.phases()).To(Equal(threeRunning))
		h.delete(h.master(0))
		time.Sleep(time.Hour)
		h.Expect(h.phases()).To(ConsistOf("Deleting", "Provisioning", "Running", "Running"))
	})
}

func TestADeletedSetComesBackInactiveAndLosesEdits(t *testing.T) {
	onAWS(t, recent, func(h harness) {
		h.delete(machineSet())
		generated := read(h, machineSet()).Object["spec"]
		h.Expect(generated).To(HaveKeyWithValue("state", "Inactive"))
		h.Expect(read(h, h.master(0)).GetOwnerReferences()).To(BeEmpty())

		h.patch(machineSet(), templatePatch, h.listing("-int"))
		h.Expect(read(h, machineSet()).Object["spec"]).To(Equal(generated))
		h.Expect(h.Operators.Rolls()).To(BeZero())
	})
}
