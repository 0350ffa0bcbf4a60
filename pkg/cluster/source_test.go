package cluster_test

import (
	"testing"

	. "github.com/onsi/gomega"
	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/memcluster"
)

func TestOpenShiftIsDetectedFromTheAPIServices(t *testing.T) {
	for name, test := range map[string]struct {
		service *apiregistrationv1.ServiceReference
		want    bool
	}{
		"self-managed":       {&apiregistrationv1.ServiceReference{Namespace: "openshift-apiserver", Name: "api"}, true},
		"hosted":             {&apiregistrationv1.ServiceReference{Namespace: "default", Name: "openshift-apiserver"}, true},
		"another API server": {&apiregistrationv1.ServiceReference{Namespace: "kube-system", Name: "metrics-server"}, false},
		"only CRDs":          {nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			g, host := NewWithT(t), memcluster.New(cluster.NewScheme())
			g.Expect(host.Create(t.Context(), &apiregistrationv1.APIService{
				ObjectMeta: metav1.ObjectMeta{Name: "v1.route.openshift.io"}, Spec: apiregistrationv1.APIServiceSpec{Service: test.service},
			})).To(Succeed())
			found, why, err := cluster.DetectOpenShift(t.Context(), host)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(found).To(Equal(test.want), why)
		})
	}
}

func TestTheVersionIsTheOneThatAllComponentsHaveReached(t *testing.T) {
	g, host := NewWithT(t), memcluster.New(cluster.NewScheme())
	read := cluster.FromOpenShift(host)
	singleton := metav1.ObjectMeta{Name: "cluster"}
	g.Expect(host.Create(t.Context(), &configv1.Infrastructure{ObjectMeta: singleton})).To(Succeed())
	g.Expect(read(t.Context())).Error().To(MatchError(ContainSubstring("dnses.config.openshift.io/cluster")))

	g.Expect(host.Create(t.Context(), &configv1.DNS{ObjectMeta: singleton, Spec: configv1.DNSSpec{BaseDomain: "Demo.Example.com."}})).To(Succeed())
	upgrading := &configv1.ClusterVersion{ObjectMeta: metav1.ObjectMeta{Name: "version"}}
	g.Expect(host.Create(t.Context(), upgrading)).To(Succeed())
	upgrading.Status.Desired.Version = "4.13.2"
	upgrading.Status.History = []configv1.UpdateHistory{{Version: "4.13.2", State: configv1.PartialUpdate}, {Version: "4.12.9", State: configv1.CompletedUpdate}}
	g.Expect(host.Status().Update(t.Context(), upgrading)).To(Succeed())

	facts, err := read(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect([]bool{facts.AtLeast(4, 12), facts.AtLeast(4, 13)}).To(Equal([]bool{true, false}))
	g.Expect([]string{facts.Domain, facts.AppsDomain}).To(Equal([]string{"demo.example.com", "apps.demo.example.com"}))
}
