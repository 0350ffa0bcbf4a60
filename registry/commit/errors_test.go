package commit

import (
	"errors"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

func TestEachFailureHasItsCodeAndCause(t *testing.T) {
	failed := func(err error) error { return &publish.StepError{Key: "api", Step: "close it", Err: err} }
	denied, unchanged := failed(errors.New("denied")), v1alpha1.CauseNothingChanged
	for name, test := range map[string]struct {
		err   error
		code  int
		cause metav1.CauseType
	}{
		"a refusal":             {publish.Refusef("no"), 400, unchanged},
		"the host's 422":        {failed(apierrors.NewInvalid(schema.GroupKind{}, "x", nil)), 400, unchanged},
		"the host's 409":        {failed(apierrors.NewConflict(schema.GroupResource{}, "x", nil)), 502, unchanged},
		"a busy lock":           {fmt.Errorf("lock: %w", publish.ErrBusy), 429, unchanged},
		"the host's throttle":   {failed(apierrors.NewTooManyRequests("slow down", 1)), 429, unchanged},
		"an undone step":        {&publish.Undone{Cause: denied}, 502, unchanged},
		"an unfinished undo":    {&publish.Undone{Cause: denied, Left: []string{"api"}}, 502, v1alpha1.CauseUndoUnfinished},
		"a call with no answer": {&publish.Undone{Cause: denied, Unanswered: true}, 502, v1alpha1.CauseUndoUnfinished},
		"a lost lock":           {failed(publish.ErrLockLost), 503, unchanged},
		"a commit in fenceErr":  {publish.ErrOutcomeUnknown, 504, v1alpha1.CauseOutcomeUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			g, reply := NewWithT(t), toStatus(test.err)
			g.Expect(codeOf(reply)).To(Equal(test.code))
			g.Expect(apierrors.HasStatusCause(reply, test.cause)).To(BeTrue())
		})
	}
}
