package machines

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// HeldAnnotation is on the set while we hold it. One patch sets it and the
// strategy together, so no crash can leave a set held with no record of why.
const HeldAnnotation = v1alpha1.GroupName + "/held-strategy"

const (
	// onDelete makes the set's operator replace a master only when someone deletes it.
	onDelete = "OnDelete"

	operatorPatience = 2 * time.Second
	stalledAfter     = 30 * time.Second
)

// held is the value of HeldAnnotation.
type held struct {
	Strategy string `json:"strategy"`
	// Updated is how many Machines matched the template, as they must again before the release.
	Updated int64       `json:"updatedReplicas"`
	Since   metav1.Time `json:"since"`
}

// set is the ControlPlaneMachineSet. Its object is nil if the cluster has none.
type set struct {
	client client.Client
	object *unstructured.Unstructured
	// holding is true while the plan includes the hold.
	holding bool
}

func (s *set) read(ctx context.Context) error {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(SetKind)
	switch err := s.client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: "cluster"}, object); {
	case isAbsent(err):
		s.object = nil
	case err != nil:
		return fmt.Errorf("read the ControlPlaneMachineSet: %w", err)
	default:
		s.object = object
	}
	return nil
}

func text(object *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, path...)
	return value
}

func number(object *unstructured.Unstructured, path ...string) int64 {
	value, _, _ := unstructured.NestedInt64(object.Object, path...)
	return value
}

func strategy(object *unstructured.Unstructured) string {
	return text(object, "spec", "strategy", "type")
}

// observed is also true if no operator has ever reported on the set, since then none is there to wait for.
func (s *set) observed() bool {
	generation := number(s.object, "status", "observedGeneration")
	return generation == 0 || generation >= s.object.GetGeneration()
}

// hold returns the step that keeps an active set from replacing masters while they differ from its template.
func (s *set) hold() []publish.Step {
	s.holding = s.object != nil && text(s.object, "spec", "state") == "Active" && strategy(s.object) != onDelete
	if !s.holding {
		return nil
	}
	return []publish.Step{publish.Change("hold the control plane machine set at OnDelete, so that no master is replaced", func(ctx context.Context) error {
		if err := cluster.Patch(ctx, s.client, s.object, markHeld); err != nil {
			return err
		}
		// The operator could otherwise see an edited Machine before it sees the hold.
		// One that does not answer is not running, and will see both when it starts.
		_ = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, operatorPatience, true, func(ctx context.Context) (bool, error) {
			return s.observed() || s.read(ctx) == nil && (s.object == nil || s.observed()), nil
		})
		return nil
	})}
}

// outwait follows an edit of Machines alone. That moves no generation, so only
// time tells the operator's fresh count of updated Machines from a stale one.
func (s *set) outwait(ctx context.Context) error {
	if s.object == nil || s.object.GetAnnotations()[HeldAnnotation] == "" {
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Second):
		return s.read(ctx)
	}
}

func markHeld(object *unstructured.Unstructured) error {
	if strategy(object) == onDelete {
		return nil
	}
	record, err := json.Marshal(held{Strategy: strategy(object), Updated: number(object, "status", "updatedReplicas"), Since: metav1.Now()})
	if err != nil {
		return err
	}
	if err := unstructured.SetNestedField(object.Object, string(record), "metadata", "annotations", HeldAnnotation); err != nil {
		return err
	}
	return unstructured.SetNestedField(object.Object, onDelete, "spec", "strategy", "type")
}

func (s *set) held() (record held, isHeld bool) {
	isHeld = json.Unmarshal([]byte(s.object.GetAnnotations()[HeldAnnotation]), &record) == nil
	return record, isHeld
}

func (s *set) release() (steps []publish.Step, stalled bool) {
	defer func() { s.holding = false }()
	if s.object == nil {
		return nil, false
	}
	record, isHeld := s.held()
	if !isHeld && !s.holding {
		return nil, false
	}
	if strategy(s.object) == onDelete && !s.caughtUp(record) {
		steps = append(steps, publish.Await("the control plane machine set to report its Machines as up to date", operatorPatience, s.read).AfterCommit())
		stalled = time.Since(record.Since.Time) > stalledAfter
	}
	return append(steps, publish.Change("give the control plane machine set its own strategy back", func(ctx context.Context) error {
		return cluster.Patch(ctx, s.client, s.object, record.restore)
	}).AfterCommit()), stalled
}

// Abandon ends a hold for a server that will not finish its work, and says what it did, if anything. A set whose
// Machines differ from its template stays at OnDelete, since its own strategy would replace the masters.
func Abandon(ctx context.Context, c client.Client) (string, error) {
	s := &set{client: c}
	if err := s.read(ctx); err != nil || s.object == nil {
		return "", err
	}
	record, isHeld := s.held()
	if !isHeld {
		return "", nil
	}
	did := "gave the control plane machine set its own strategy back"
	if !s.caughtUp(record) {
		did = fmt.Sprintf("left the control plane machine set at OnDelete, or it would replace masters: make its template and the Machines list the same load balancers, then set its strategy to %q", record.Strategy)
		record.Strategy = onDelete
	}
	return did, cluster.Patch(ctx, c, s.object, record.restore)
}

func (s *set) caughtUp(record held) bool {
	return s.observed() && number(s.object, "status", "updatedReplicas") >= record.Updated
}

// restore leaves alone a strategy that someone has chosen meanwhile.
func (h held) restore(object *unstructured.Unstructured) error {
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", HeldAnnotation)
	switch {
	case strategy(object) != onDelete:
		return nil
	case h.Strategy == "":
		unstructured.RemoveNestedField(object.Object, "spec", "strategy", "type")
		return nil
	}
	return unstructured.SetNestedField(object.Object, h.Strategy, "spec", "strategy", "type")
}
