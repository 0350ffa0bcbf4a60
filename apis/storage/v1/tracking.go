package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// StopFieldTracking makes the next update clear an object's managedFields, after which the host keeps none.
// Nobody applies the server's own objects, and tracking is much of what the host spends on writing them.
func StopFieldTracking(object metav1.Object) {
	if len(object.GetManagedFields()) > 0 {
		object.SetManagedFields([]metav1.ManagedFieldsEntry{{}})
	}
}
