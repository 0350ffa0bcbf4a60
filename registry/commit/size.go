package commit

import (
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/registry/backing"
)

// Limits in bytes of JSON. They leave the backing store room for the server's own status.
const (
	maxSize = backing.MaxPayload / 2
	// maxSizeOnHold lets an emergency narrow an allow-list of a full object, which can take more bytes than it frees.
	maxSizeOnHold     = maxSize + 64<<10
	maxConditionsSize = 32 << 10
)

// checkSize refuses, before anything is changed, an object that could not be stored or read back.
// However large the old object is, a write that adds no more than a close does will pass.
func (w *Write) checkSize() error {
	if size := conditionsSize(w.New); size > maxConditionsSize && (w.Old == nil || size > conditionsSize(w.Old)) {
		return tooLarge("status.conditions", size, maxConditionsSize, "shorten their messages")
	}
	limit := maxSize
	if v1alpha1.HoldReason(w.New) != "" {
		limit = maxSizeOnHold
	}
	size := len(encode(withoutStatus(w.New)))
	if size > limit && (w.Old == nil || sizeApartFromClosing(w.New) > sizeApartFromClosing(w.Old)) {
		return tooLarge("the object", size, limit, "shorten its annotations or its lists")
	}
	if size > maxSizeOnHold {
		// Managed fields could grow without end from here. The library too drops them from an object that is too large.
		w.New.SetManagedFields(nil)
	}
	return w.kind.store.CheckReadable(w.New)
}

// spareObjects let an emergency claim the API, and another the default router, when a kind is at its limit.
const spareObjects = 2

// checkCount refuses a create past the limit. It passes if the stored objects could not be read.
func (w *Write) checkCount(stored *snapshot) error {
	limit := MaxObjects
	closes := func(claim publish.Claim) bool { return claim.Scope == v1alpha1.Internal }
	if w.emergency && slices.ContainsFunc(w.after.Endpoints, closes) {
		limit += spareObjects
	}
	if w.Old != nil || stored == nil || stored.count(w.kind) < limit {
		return nil
	}
	return w.forbid(v1alpha1.CauseTooManyObjects,
		"there are already %d objects of this kind, which is the limit; delete one that claims nothing", MaxObjects)
}

func tooLarge(what string, size, limit int, fix string) error {
	return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("%s takes %d bytes and the limit is %d; %s", what, size, limit, fix))
}

func withoutStatus(object v1alpha1.Object) v1alpha1.Object {
	bare := clone(object)
	setStatus(bare, v1alpha1.Observation{}, nil)
	return bare
}

func conditionsSize(object v1alpha1.Object) int {
	if scheme, ok := object.(*v1alpha1.APIScheme); ok {
		return len(encode(scheme.Status.Conditions))
	}
	return len(encode(object.GetConditions()))
}

// sizeApartFromClosing leaves out what a close or a delete adds to an object, and what the library adds to any write.
func sizeApartFromClosing(object v1alpha1.Object) int {
	bare := withoutStatus(object)
	bare.GetObjectKind().SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind(""))
	bare.SetManagedFields(nil)
	bare.SetGeneration(0)
	bare.SetResourceVersion("")
	bare.SetDeletionTimestamp(nil)
	bare.SetDeletionGracePeriodSeconds(nil)
	delete(bare.GetAnnotations(), v1alpha1.AnnotationHold)
	for _, finalizer := range []string{metav1.FinalizerDeleteDependents, metav1.FinalizerOrphanDependents} {
		if i := slices.Index(bare.GetFinalizers(), finalizer); i >= 0 {
			bare.SetFinalizers(slices.Delete(bare.GetFinalizers(), i, i+1))
		}
	}
	switch bare := bare.(type) {
	case *v1alpha1.APIScheme:
		bare.Spec.ManagementAPIServerIngress.Enabled = false
	case *v1alpha1.PublishingStrategy:
		clearScopes(&bare.Spec)
	}
	return len(encode(bare))
}

// clearScopes also drops an entry that lists the default router only to give its scope.
func clearScopes(spec *v1alpha1.PublishingStrategySpec) {
	clearScope := func(scope *v1alpha1.Listening) {
		// A longer one is padded with spaces, and counts.
		if len(*scope) <= len(v1alpha1.Internal) {
			*scope = ""
		}
	}
	clearScope(&spec.DefaultAPIServerIngress.Listening)
	var others []v1alpha1.ApplicationIngress
	for _, ingress := range spec.ApplicationIngress {
		clearScope(&ingress.Listening)
		if !sameJSON(ingress, v1alpha1.ApplicationIngress{Default: new(true)}) {
			others = append(others, ingress)
		}
	}
	spec.ApplicationIngress = others
}
