package nginx

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/router"
)

const (
	// accountName is forced on every release by the Helm operator. Only one of them can make that ServiceAccount.
	accountName       = "nginx-ingress"
	releaseAnnotation = "meta.helm.sh/release-name"
	// sharedAccountAnnotation is on the pods of a router that shares the account. It holds the account's UID,
	// so that the pods are replaced when the account is: their tokens die with it.
	sharedAccountAnnotation = v1alpha1.GroupName + "/shared-service-account"
)

var (
	makesAccountValue  = []string{"spec", "rbac", "create"}
	sharedAccountValue = []string{"spec", "controller", "pod", "annotations", sharedAccountAnnotation}
)

// account is the ServiceAccount of the chart's pods.
type account struct {
	// object is nil if there is none.
	object *corev1.ServiceAccount
	known  bool
}

// readAccount never fails, since closing needs no account. A release that lacks one reports that itself.
func (v *View) readAccount(ctx context.Context) {
	if v.operator == &helm && v.goal.Intent == router.Published {
		object, err := cluster.Find[corev1.ServiceAccount](ctx, v.client, router.Namespace, accountName)
		v.account = account{object: object, known: err == nil}
	}
}

// toShare is the UID of an account that the router's own release did not make, or "".
func (a account) toShare(release string) string {
	if a.object == nil || a.object.Annotations[releaseAnnotation] == release {
		return ""
	}
	return string(a.object.UID)
}

// shareAccount has the release use the account with that UID, or make its own if there is none.
func shareAccount(object *unstructured.Unstructured, uid string) {
	if uid == "" {
		unstructured.RemoveNestedField(object.Object, makesAccountValue...)
		unstructured.RemoveNestedField(object.Object, sharedAccountValue...)
		return
	}
	set(object, false, makesAccountValue...)
	set(object, uid, sharedAccountValue...)
}

// planAccount lets the first router make the account and the others share it.
// When that router goes, another takes over.
func (v *View) planAccount(plan *publish.Plan) {
	shared, wanted := text(v.object, sharedAccountValue...), v.account.toShare(v.name)
	makes, stated, _ := unstructured.NestedBool(v.object.Object, makesAccountValue...)
	leftToOthers := stated && !makes && shared == ""
	if !v.account.known || leftToOthers || shared == wanted {
		return
	}
	says := "let the router " + v.name + " share the ServiceAccount " + accountName
	if wanted == "" {
		says = "let the router " + v.name + " make the ServiceAccount " + accountName
	}
	plan.Add(v.patch("set-account", says, func(object *unstructured.Unstructured) {
		shareAccount(object, wanted)
	}).AfterCommit())
}
