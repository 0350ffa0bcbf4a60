package commit

import (
	"context"
	"strconv"
	"strings"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// guardLockout refuses to take away the last way in. An emergency does not
// wait for the dependencies: it goes by their last status.
func (w *Write) guardLockout(ctx context.Context, seen map[publish.Key]publish.Observation) error {
	if w.effects.LocksOut == nil {
		return nil
	}
	if w.emergency {
		seen = w.snapshot.lastObserved()
	}
	reason := w.effects.LocksOut(seen)
	switch {
	case reason == "":
		return nil
	case w.setsHold() || w.emergency && w.effects.OverridesInEmergency || w.overridesLockout():
		warn(ctx, "this may lock everyone out: "+reason)
		return nil
	case w.Old == nil:
		return w.forbid(v1alpha1.CauseLockout, "this could lock everyone out: %s. "+
			"To do it anyway, create the object without that change, then make it with the annotation %s=1",
			reason, v1alpha1.AnnotationAllowLockout)
	}
	return w.forbid(v1alpha1.CauseLockout,
		"this could lock everyone out: %s. To do it anyway, set the annotation %s=%d",
		reason, v1alpha1.AnnotationAllowLockout, w.Old.GetGeneration())
}

// overridesLockout holds for one generation only. Marking an object for
// deletion moves its generation on, and was itself guarded.
func (w *Write) overridesLockout() bool {
	if w.Old == nil {
		return false
	}
	carrier, generation := w.New, w.Old.GetGeneration()
	if carrier == nil {
		carrier = w.Old
		if carrier.GetDeletionTimestamp() != nil {
			generation--
		}
	}
	return strings.TrimSpace(annotation(carrier, v1alpha1.AnnotationAllowLockout)) == strconv.FormatInt(generation, 10)
}
