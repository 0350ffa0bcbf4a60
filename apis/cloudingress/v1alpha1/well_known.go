package v1alpha1

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DefaultNamespace is where objects live unless the server is told otherwise.
const DefaultNamespace = "openshift-cloud-ingress-operator"

// APIServiceName is the APIService that registers this version with the cluster.
const APIServiceName = "v1alpha1." + GroupName

// Annotations that the server acts on.
const (
	// AnnotationPaused, set to "true", makes repair report drift without correcting it.
	AnnotationPaused = GroupName + "/paused"
	// AnnotationHold gives a reason to refuse every write that widens exposure or deletes the object.
	AnnotationHold = GroupName + "/hold"
	// AnnotationAllowLockout, set to the object's current generation, lets one write past the lock-out guard.
	AnnotationAllowLockout = GroupName + "/allow-lockout"
)

// Either label, set to "false" on a PublishingStrategy, leaves the routers to OpenShift.
const (
	LabelLegacyIngressSupport         = "legacy-ingress-support"
	LabelLegacyIngressSupportPrefixed = "ext-managed.openshift.io/" + LabelLegacyIngressSupport
)

// LegacyFinalizer is cloud-ingress-operator's finalizer on an APIScheme. The server strips it.
const LegacyFinalizer = "dns." + GroupName

// PluginFieldManager owns the fields that the kubectl plugin sets. Flux removes those of any manager whose name starts with kubectl.
const PluginFieldManager = "cloudingress-plugin"

// VerbExpose is the RBAC verb that a write needs, beside its own, to widen exposure or lift a protection.
const VerbExpose = "expose"

// The condition types that the server maintains on both kinds.
const (
	// ConditionReady is true when the cloud and the cluster report the spec as live.
	ConditionReady = "Ready"
	// ConditionProgressing is true while accepted changes are still taking effect.
	ConditionProgressing = "Progressing"
	// ConditionDegraded is true when an endpoint cannot be brought to the spec, or has drifted while paused.
	ConditionDegraded = "Degraded"
	// ConditionAllowListEnforced is false when someone who is not on an endpoint's allow-list can reach it.
	// It is absent if no endpoint has an allow-list.
	ConditionAllowListEnforced = "AllowListEnforced"
)

// ReasonInvalid is the reason of the Degraded condition of a stored object that the server cannot act on at all.
const ReasonInvalid = "Invalid"

// Words in the server's replies that a client may look for.
const (
	// PlanWarningPrefix starts each warning that repeats a step of a dry run's status.plan.
	PlanWarningPrefix = "plan, step "
	// NothingChanged is, in either case, in the message of a write that failed and left all as it was.
	// Programs should test for CauseNothingChanged.
	NothingChanged = "Nothing has changed"
	// NoCredentials is in the status of an endpoint that needs the cloud, while the Secret for that is missing.
	NoCredentials = "there are no cloud credentials"
)

// IsFromServer tells this version's discovery document from that of cloud-ingress-operator's CRDs, which lack the subresource history.
func IsFromServer(served *metav1.APIResourceList) bool {
	return slices.ContainsFunc(served.APIResources, func(resource metav1.APIResource) bool { return strings.HasSuffix(resource.Name, "/history") })
}
