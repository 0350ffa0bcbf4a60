package operators_test

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/awssim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/world"
)

var (
	stranger = sim.Client{IP: netip.MustParseAddr("203.0.113.9")}
	insider  = sim.Client{IP: netip.MustParseAddr("10.0.0.9"), InVPC: true}
	recent   = operators.Options{OpenShiftVersion: "4.18.0"}
)

// harness is a running world on a fake clock. Each of its writes gives the stand-ins a few seconds to answer.
type harness struct {
	*WithT
	*world.World
	ctx context.Context
}

func newAWS() sim.Cloud { return awssim.New(awssim.Options{}) }

func onAWS(t *testing.T, options operators.Options, test func(harness)) {
	t.Helper()
	on(t, newAWS, options, test)
}

func on(t *testing.T, cloud func() sim.Cloud, options operators.Options, test func(harness)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		w, err := world.New(t.Context(), cloud(), options)
		g.Expect(err).NotTo(HaveOccurred())
		ended := make(chan error)
		go func() { ended <- w.Run(t.Context()) }()
		t.Cleanup(func() { g.Expect(<-ended).To(Succeed()) })
		test(harness{g, w, t.Context()})
	})
}

func (h harness) wrote(err error) {
	h.THelper()
	h.Expect(err).NotTo(HaveOccurred())
	time.Sleep(3 * time.Second)
}

func (h harness) create(object client.Object) { h.wrote(h.Cluster.Create(h.ctx, object)) }

func (h harness) delete(object client.Object) { h.wrote(h.Cluster.Delete(h.ctx, object)) }

func (h harness) patch(object client.Object, format string, args ...any) {
	h.wrote(h.Cluster.Patch(h.ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
}

func (h harness) exists(object client.Object) bool {
	err := h.Cluster.Get(h.ctx, client.ObjectKeyFromObject(object), object)
	h.Expect(client.IgnoreNotFound(err)).To(Succeed())
	return err == nil
}

func read[T client.Object](h harness, object T) T {
	h.THelper()
	h.Expect(h.exists(object)).To(BeTrue(), "%T %s is missing", object, object.GetName())
	return object
}

func router(name string) *operatorv1.IngressController {
	return &operatorv1.IngressController{ObjectMeta: metav1.ObjectMeta{Namespace: "openshift-ingress-operator", Name: name}}
}

func service(name string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: "openshift-ingress", Name: name},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 443}}},
	}
}

func (h harness) domain() string { return h.Cloud.Installation().DNS.BaseDomain }

func (h harness) appsReach(from sim.Client) bool {
	return h.Cloud.Reach(from, "console.apps."+h.domain(), 443).Reached
}

// exposed counts the balancers through which a stranger reaches a Service.
func (h harness) exposed(name string) (count int) {
	for _, verdict := range h.Cloud.Exposed(stranger) {
		if strings.HasSuffix(verdict.Backend, "/"+name) {
			count++
		}
	}
	return count
}
