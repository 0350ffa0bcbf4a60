package machines

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/pkg/cluster"
)

const (
	// operatorName is the Deployment of the set's operator.
	operatorName = "control-plane-machine-set-operator"
	// webhookFailure is how the host refuses every change of the set while the operator cannot be reached.
	webhookFailure = `failed calling webhook "controlplanemachineset.machine.openshift.io"`
)

// set is the ControlPlaneMachineSet. Its object is nil if the cluster has none.
type set struct {
	client client.Client
	object *unstructured.Unstructured
}

func (s *set) read(ctx context.Context) error {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(SetKind)
	switch err := s.client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: "cluster"}, object); {
	case cluster.IsAbsent(err):
		s.object = nil
	case err != nil:
		return fmt.Errorf("read the ControlPlaneMachineSet: %w", err)
	default:
		s.object = object
	}
	return nil
}

// active is false of a set that replaces no master. Such a set needs no edit: its operator
// generates it afresh from the Machines.
func (s *set) active() bool { return s.object != nil && text(s.object, "spec", "state") == "Active" }

// seen is the newest generation of the set in its operator's cache. The operator has one worker, which
// stamps status with the generation that it has just acted on, so no pass on an older one can follow.
// A pass that fails, as each does while a master has lost its Node, stamps only the condition Error.
func (s *set) seen() int64 {
	generation := number(s.object, "status", "observedGeneration")
	conditions, _, _ := unstructured.NestedSlice(s.object.Object, "status", "conditions")
	for _, condition := range conditions {
		if fields, ok := condition.(map[string]any); ok {
			stamped, _, _ := unstructured.NestedInt64(fields, "observedGeneration")
			generation = max(generation, stamped)
		}
	}
	return generation
}

// operatorError says that the set's operator is in the way, and what to do about it.
type operatorError struct {
	problem string
	advice  string
	cause   error
}

func (e *operatorError) Error() string {
	message := fmt.Sprintf("the machine set's operator %s; check the Deployment %s/%s",
		e.problem, Namespace, operatorName)
	if e.advice != "" {
		message += ", or " + e.advice
	}
	if e.cause != nil {
		message += fmt.Sprintf(" (%v)", e.cause)
	}
	return message
}

// Unanswered is false although the host replies with 500: a write that admission has stopped cannot land later.
func (*operatorError) Unanswered() bool { return false }

// explain words the failure of the set's webhook, and returns any other error as it is.
func (p *ControlPlane) explain(err error) error {
	if !apierrors.IsInternalError(err) || !strings.Contains(err.Error(), webhookFailure) {
		return err
	}
	return &operatorError{problem: "is down, and its webhook admits no change meanwhile", advice: p.Advice(), cause: err}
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
