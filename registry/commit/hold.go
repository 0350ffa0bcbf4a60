package commit

import (
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// setsHold is true of a new reason too.
func (w *Write) setsHold() bool {
	reason := annotation(w.New, v1alpha1.AnnotationHold)
	return reason != "" && reason != annotation(w.Old, v1alpha1.AnnotationHold)
}

func (w *Write) liftsHold() bool {
	return w.New != nil && annotation(w.Old, v1alpha1.AnnotationHold) != "" && v1alpha1.HoldReason(w.New) == ""
}

func (w *Write) guardHold(reasons []string) error {
	if annotation(w.Old, v1alpha1.AnnotationHold) == "" {
		if w.setsHold() && len(reasons) > 0 {
			return w.forbid(v1alpha1.CauseHold,
				"a write that sets a hold cannot also widen exposure (%s); make that change first",
				strings.Join(reasons, "; "))
		}
		return nil
	}
	hold := fmt.Sprintf("it is on hold: %q", v1alpha1.HoldReason(w.Old))
	if set := w.Old.Observed().Hold; set != nil {
		hold += fmt.Sprintf(", set by %s at %s", set.User, set.Since.UTC().Format(time.RFC3339))
	}
	fix := fmt.Sprintf("first remove the annotation %s, in a write of its own: kubectl cloudingress release %s/%s",
		v1alpha1.AnnotationHold, w.kind.Names().Singular, w.Old.GetName())
	switch {
	case w.New == nil:
		return w.forbid(v1alpha1.CauseHold, "%s. To delete it, %s", hold, fix)
	case len(reasons) > 0:
		return w.forbid(v1alpha1.CauseHold, "%s. This write would widen exposure (%s); %s", hold, strings.Join(reasons, "; "), fix)
	case w.liftsHold() && (len(w.moves) > 0 || w.New.GetGeneration() != w.Old.GetGeneration()):
		return w.forbid(v1alpha1.CauseHold, "%s. To change its spec as well, %s", hold, fix)
	}
	return nil
}

func (w *Write) stampHold(ctx context.Context) {
	switch {
	case w.setsHold():
		if isHeld(w.Old) {
			warn(ctx, fmt.Sprintf("this write replaces the hold %q", v1alpha1.HoldReason(w.Old)))
		}
		w.New.Observed().Hold = &v1alpha1.Hold{Reason: v1alpha1.HoldReason(w.New), User: userName(ctx), Since: metav1.Now()}
	case w.liftsHold():
		warn(ctx, fmt.Sprintf("this write lifts the hold %q", v1alpha1.HoldReason(w.Old)))
		w.New.Observed().Hold = nil
	}
}
