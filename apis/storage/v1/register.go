package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupName is the private API group.
const GroupName = "storage.cloudingress.managed.openshift.io"

// SchemeGroupVersion is the group and version of these types.
var SchemeGroupVersion = schema.GroupVersion{Group: GroupName, Version: "v1"}

// AddToScheme adds these types to a scheme.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(SchemeGroupVersion, &StoredObject{}, &StoredObjectList{}, &Ledger{}, &LedgerList{})
	metav1.AddToGroupVersion(scheme, SchemeGroupVersion)
	return nil
}
