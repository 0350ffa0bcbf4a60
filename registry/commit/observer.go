package commit

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/normalize"
	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/metrics"
	"github.com/cloud-ingress/apiserver/pkg/publish"
)

// maxEventLength is the limit that events.k8s.io sets on a note.
const maxEventLength = 1024

// observer turns what the engine does into Events, logs and metrics.
type observer struct{ *Path }

func (o observer) Recorded(record storagev1.Record) {
	metrics.Change(record.Owner.Resource, record.Action, string(record.Outcome))
	klog.InfoS("Recorded a change", "object", record.Owner, "action", record.Action, "user", record.User,
		"changes", record.Changes, "outcome", record.Outcome, "message", record.Message)

	severity, reason := corev1.EventTypeWarning, string(record.Outcome)
	if record.Outcome == v1alpha1.OutcomeDone || record.Outcome == v1alpha1.OutcomePending {
		severity, reason = corev1.EventTypeNormal, "Published"
		if record.Action == publish.ActionRepair {
			reason = "Repaired"
		}
	}
	parts := []string{fmt.Sprintf("%s by %s", record.Action, cmp.Or(record.User, "the server"))}
	parts = append(parts, record.Changes...)
	if record.Message != "" {
		parts = append(parts, record.Message)
	}
	o.event(record.Owner, severity, reason, strings.Join(parts, "; "))
}

func (o observer) Drifted(owner publish.Owner, key publish.Key, steps []string) {
	metrics.Drift(string(key))
	klog.InfoS("Found drift", "object", owner, "endpoint", key, "steps", steps)
	o.event(owner, corev1.EventTypeWarning, "Drifted",
		fmt.Sprintf("%s differs from the spec; to correct it: %s", key, strings.Join(steps, ", then ")))
}

func (o observer) event(owner publish.Owner, severity, reason, message string) {
	kind := o.kindOf(owner)
	if kind == nil {
		return
	}
	about := &corev1.ObjectReference{
		APIVersion: v1alpha1.SchemeGroupVersion.String(),
		Kind:       kind.Names().Kind,
		Namespace:  owner.Namespace,
		Name:       owner.Name,
	}
	if uid, known := o.uids.Load(owner); known {
		about.UID, _ = uid.(types.UID)
	}
	o.Events.Event(about, severity, reason, normalize.Truncate(normalize.Line(message), maxEventLength))
}
