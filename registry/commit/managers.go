package commit

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// incidentManager owns a hold or temporary access that was set by hand, once its first manager has been taken over.
const incidentManager = "cloudingress-incident"

// keepIncidentFields stops a takeover of field managers from ending a hold or temporary access.
// Flux makes kubectl's fields its own, so that its next apply removes them; an apply leaves what someone else owns too.
func keepIncidentFields(object, earlier v1alpha1.Object) {
	entries, unchanged := object.GetManagedFields(), unchangedIncidentFields(object, earlier)
	if len(entries) == 0 || unchanged.Empty() {
		return
	}
	taken := unchanged.Intersection(fieldsOf(earlier, isByHand)).Difference(fieldsOf(object, isByHand))
	if taken.Empty() {
		return
	}
	isOurs := func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == incidentManager }
	fields, err := taken.Union(fieldsOf(object, isOurs)).ToJSON()
	if err != nil {
		return
	}
	object.SetManagedFields(append(slices.DeleteFunc(slices.Clone(entries), isOurs), metav1.ManagedFieldsEntry{
		Manager: incidentManager, Operation: metav1.ManagedFieldsOperationUpdate, Time: new(metav1.Now().Rfc3339Copy()),
		APIVersion: v1alpha1.SchemeGroupVersion.String(), FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(string(fields)),
	}))
}

func unchangedIncidentFields(object, earlier v1alpha1.Object) *fieldpath.Set {
	fields := fieldpath.NewSet()
	if isHeld(object) && v1alpha1.HoldReason(object) == v1alpha1.HoldReason(earlier) {
		fields.Insert(fieldpath.MakePathOrDie("metadata", "annotations", v1alpha1.AnnotationHold))
	}
	if scheme, ok := object.(*v1alpha1.APIScheme); ok {
		access := scheme.Spec.TemporaryAccess
		if len(access) > 0 && sameJSON(access, As[*v1alpha1.APIScheme](earlier).Spec.TemporaryAccess) {
			fields.Insert(fieldpath.MakePathOrDie("spec", "temporaryAccess"))
		}
	}
	return fields
}

// isByHand is true of kubectl, and of whoever wrote before managers were tracked.
func isByHand(entry metav1.ManagedFieldsEntry) bool {
	return strings.HasPrefix(entry.Manager, "kubectl") || entry.Manager == "before-first-apply"
}

// withoutManagerTimes returns a copy to compare. A server-side apply of an empty value, which the stored
// object lacks, counts as a change: it gives the manager a new time, and with that a new place in the list.
func withoutManagerTimes(object v1alpha1.Object) v1alpha1.Object {
	object = clone(object)
	entries := object.GetManagedFields()
	for i := range entries {
		entries[i].Time = nil
	}
	slices.SortFunc(entries, func(a, b metav1.ManagedFieldsEntry) int {
		return cmp.Or(cmp.Compare(a.Manager, b.Manager), cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Subresource, b.Subresource))
	})
	return object
}

// fieldsOf returns the fields that some of an object's managers own.
func fieldsOf(object v1alpha1.Object, chosen func(metav1.ManagedFieldsEntry) bool) *fieldpath.Set {
	all := fieldpath.NewSet()
	for _, entry := range object.GetManagedFields() {
		own := fieldpath.NewSet()
		if chosen(entry) && entry.FieldsV1 != nil && own.FromJSON(entry.FieldsV1.GetRawReader()) == nil {
			all = all.Union(own)
		}
	}
	return all
}
