package machines

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

var entry = &cloud.MachineEntry{List: "loadBalancers", Name: "ext", Value: json.RawMessage(`{"name":"ext"}`)}

func put(object *unstructured.Unstructured, value any, path ...string) {
	utilruntime.Must(unstructured.SetNestedField(object.Object, value, path...))
}

// listing is a master, and an active set that is up to date. Both list the entry second.
func listing() *ControlPlane {
	object := func(kind schema.GroupVersionKind) *unstructured.Unstructured {
		o := &unstructured.Unstructured{}
		o.SetGroupVersionKind(kind)
		put(o, []any{map[string]any{"name": "int"}, map[string]any{"name": "ext"}}, pathOf(o, entry.List)...)
		return o
	}
	p := &ControlPlane{Advice: func() string { return "" }, memory: &Memory{}, set: &set{object: object(SetKind)}}
	p.machines = append(p.machines, object(MachineKind))
	put(p.set.object, "Active", "spec", "state")
	put(p.set.object, "RollingUpdate", "spec", "strategy", "type")
	for _, count := range []string{"observedGeneration", "replicas", "readyReplicas", "updatedReplicas"} {
		put(p.set.object, int64(1), "status", count)
	}
	p.set.object.SetGeneration(1)
	return p
}

// suspendAt suspends the set, and gives it a generation of which its operator has seen one.
func suspendAt(p *ControlPlane, generation, seen int64) {
	utilruntime.Must(markSuspended(p.set.object))
	p.set.object.SetGeneration(generation)
	put(p.set.object, seen, "status", "observedGeneration")
}

func TestPlans(t *testing.T) {
	for name, test := range map[string]struct {
		arrange    func(*ControlPlane)
		listed     bool
		steps      string
		unanswered bool
	}{
		"nothing to do": {arrange: func(*ControlPlane) {}, listed: true},
		"an active set": {arrange: func(*ControlPlane) {}, steps: "suspend-set await-suspension edit-machines resume-set"},
		"no set":        {arrange: func(p *ControlPlane) { p.set.object = nil }, steps: "edit-machines"},
		"an inactive set": {
			arrange: func(p *ControlPlane) { put(p.set.object, "Inactive", "spec", "state") }, steps: "edit-machines",
		},
		"its owner's OnDelete": {
			arrange: func(p *ControlPlane) { put(p.set.object, onDelete, "spec", "strategy", "type") },
			steps:   "edit-machines",
		},
		"the suspension is not seen": {
			arrange: func(p *ControlPlane) { suspendAt(p, 2, 1) }, steps: "await-suspension edit-machines resume-set",
		},
		"the suspension is seen": {
			arrange: func(p *ControlPlane) { suspendAt(p, 2, 2) }, steps: "edit-machines resume-set", unanswered: true,
		},
		"the template is not seen": {
			arrange: func(p *ControlPlane) { suspendAt(p, 3, 2) }, listed: true, steps: "await-machines resume-set",
		},
		"a Machine counts as outdated": {
			arrange: func(p *ControlPlane) { suspendAt(p, 3, 3); put(p.set.object, int64(0), "status", "updatedReplicas") },
			listed:  true, steps: "await-machines resume-set",
		},
		"someone else has outdated it": {
			arrange: func(p *ControlPlane) {
				suspendAt(p, 3, 3)
				put(p.set.object, int64(0), "status", "updatedReplicas")
				put(p.set.object, "m6i.2xlarge", pathOf(p.set.object, "instanceType")...)
			},
			listed: true, steps: "resume-set",
		},
		"an edit may still arrive": {
			arrange: func(p *ControlPlane) { suspendAt(p, 3, 3); p.memory.Unanswered = true; p.unanswered.Store(true) },
			listed:  true, steps: "fence-machines resume-set", unanswered: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, p := NewWithT(t), listing()
			test.arrange(p)
			before := *p.memory
			var plan publish.Plan
			p.PlanEdits(&plan, entry, test.listed)
			p.PlanResume(&plan)
			g.Expect(ids(plan.Steps)).To(Equal(test.steps))
			g.Expect(*p.memory).To(Equal(before), "planning wrote to the memory")
			plan.ApplyNotes()
			g.Expect(*p.memory).To(Equal(Memory{Position: new(1), Unanswered: test.unanswered}))

			edits := p.Edits(entry, test.listed)
			release, waits := p.Release()
			g.Expect(ids(append(edits, release...))).To(Equal(test.steps), "the deprecated methods differ")
			g.Expect(waits).To(Equal(plan.Has(awaitMachinesID)))
		})
	}
}

func ids(steps []publish.Step) string {
	var all []string
	for _, step := range steps {
		all = append(all, step.ID)
	}
	return strings.Join(all, " ")
}

func TestAReleaseKeepsAStrategyThatSomeoneChoseMeanwhile(t *testing.T) {
	for _, test := range []struct{ before, meanwhile, after string }{
		{"RollingUpdate", onDelete, "RollingUpdate"}, {"", onDelete, ""}, {"RollingUpdate", "Recreate", "Recreate"},
	} {
		g, p := NewWithT(t), listing()
		put(p.set.object, test.before, "spec", "strategy", "type")
		suspendAt(p, 2, 2)
		put(p.set.object, test.meanwhile, "spec", "strategy", "type")
		record, _ := p.set.suspension()
		g.Expect(record.restore(p.set.object)).To(Succeed())
		g.Expect(strategy(p.set.object)).To(Equal(test.after))
		g.Expect(p.set.object.GetAnnotations()).To(BeEmpty())
	}
}
