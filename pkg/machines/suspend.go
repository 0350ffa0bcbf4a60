package machines

import (
	"context"
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// SuspendedAnnotation is on the set while we have suspended it. One patch sets it and the
// strategy together, so no crash can leave a set suspended with no record of why.
const SuspendedAnnotation = v1alpha1.GroupName + "/held-strategy"

const (
	// onDelete makes the set's operator replace a master only when someone deletes it.
	onDelete = "OnDelete"
	// suspendID identifies the step that suspends the set.
	suspendID = "suspend-set"
	// suspendTimeout is how long a write waits for the operator to see the suspension, before it gives up.
	suspendTimeout = 10 * time.Second
)

// suspension is the value of SuspendedAnnotation.
type suspension struct {
	Strategy string `json:"strategy"`
	// Generation is the set's first at OnDelete. Earlier releases did not record it.
	Generation int64 `json:"generation,omitempty"`
	// Replicas and Updated are from the set's status before the suspension.
	Replicas int64       `json:"replicas,omitempty"`
	Updated  int64       `json:"updatedReplicas"`
	Since    metav1.Time `json:"since"`
}

func (s *set) suspension() (record suspension, suspended bool) {
	if s.object != nil {
		suspended = json.Unmarshal([]byte(s.object.GetAnnotations()[SuspendedAnnotation]), &record) == nil
	}
	return record, suspended
}

// suspend returns the steps after which the set's operator will replace no master for differing from the template.
func (p *ControlPlane) suspend() (steps []publish.Step) {
	if !p.set.active() || p.set.suspensionSeen() {
		return nil
	}
	if strategy(p.set.object) != onDelete {
		patch := func(ctx context.Context) error { return p.patchSet(ctx, p.set.object, markSuspended) }
		try := func(ctx context.Context) error {
			return p.patchSet(ctx, p.set.object.DeepCopy(), markSuspended, client.DryRunAll)
		}
		const says = "suspend the control plane machine set at OnDelete, so that no master is replaced"
		steps = append(steps, publish.Change(says, patch).WithID(suspendID).CheckedBy(try))
	}
	// The operator watches the set and the Machines apart, so it could see an edited Machine first.
	wait := publish.Await("the machine set's operator to see the suspension", suspendTimeout, p.set.read).WithID("await-suspension")
	return append(steps, wait.OrRefuse(&operatorError{problem: "is not keeping up", advice: p.Advice()}))
}

func (p *ControlPlane) patchSet(ctx context.Context, object *unstructured.Unstructured,
	edit func(*unstructured.Unstructured) error, options ...client.PatchOption,
) error {
	return p.explain(cluster.Patch(ctx, p.client, object, edit, options...))
}

// suspensionSeen reports whether the operator knows that the set is at OnDelete, by our
// suspension or its owner's choice.
func (s *set) suspensionSeen() bool {
	since := s.object.GetGeneration()
	if record, _ := s.suspension(); record.Generation > 0 {
		// A set that was restored from a backup counts its generations anew.
		since = min(since, record.Generation)
	}
	return strategy(s.object) == onDelete && s.seen() >= since
}

func markSuspended(object *unstructured.Unstructured) error {
	if strategy(object) == onDelete {
		return nil
	}
	record, err := json.Marshal(suspension{
		Strategy: strategy(object),
		// The patch is tied to this version, so it makes exactly the next generation.
		Generation: object.GetGeneration() + 1,
		Replicas:   number(object, "status", "replicas"),
		Updated:    number(object, "status", "updatedReplicas"),
		Since:      metav1.Now(),
	})
	if err != nil {
		return err
	}
	err = unstructured.SetNestedField(object.Object, string(record), "metadata", "annotations", SuspendedAnnotation)
	if err != nil {
		return err
	}
	return unstructured.SetNestedField(object.Object, onDelete, "spec", "strategy", "type")
}

// restore leaves alone a strategy that someone has chosen meanwhile.
func (s suspension) restore(object *unstructured.Unstructured) error {
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", SuspendedAnnotation)
	switch {
	case strategy(object) != onDelete:
		return nil
	case s.Strategy == "":
		unstructured.RemoveNestedField(object.Object, "spec", "strategy", "type")
		return nil
	}
	return unstructured.SetNestedField(object.Object, s.Strategy, "spec", "strategy", "type")
}
