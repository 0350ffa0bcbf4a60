package install

import (
	"context"
	"errors"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	basemetrics "k8s.io/component-base/metrics"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	storagev1 "github.com/cloud-ingress/apiserver/apis/storage/v1"
	"github.com/cloud-ingress/apiserver/pkg/metrics"
	"github.com/cloud-ingress/apiserver/pkg/sandbox"
	"github.com/cloud-ingress/apiserver/test/framework"
)

// situation is what the real collector, and the host, report to the Prometheus that alerts.
type situation struct {
	endpoint    v1alpha1.EndpointStatus
	degraded    metav1.ConditionStatus
	dirtyFor    time.Duration
	readError   error
	unavailable string
}

var (
	alerting    *prometheus
	current     atomic.Pointer[situation]
	unavailable = basemetrics.NewGaugeVec(&basemetrics.GaugeOpts{Name: "aggregator_unavailable_apiservice", Help: "The host's."}, []string{"name"})
)

func (s *situation) state() (metrics.State, error) {
	var object v1alpha1.PublishingStrategy
	object.Name = "object"
	object.Status.Endpoints = []v1alpha1.EndpointStatus{s.endpoint}
	object.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionDegraded, Status: s.degraded}}
	return metrics.State{
		Strategies: []v1alpha1.PublishingStrategy{object},
		Dirty:      map[string]storagev1.Dirty{"api": {Since: metav1.NewTime(time.Now().Add(-s.dirtyFor))}},
	}, s.readError
}

// startAlerting comes first in the suite, because Prometheus takes seconds to begin scraping.
func startAlerting(ctx context.Context) {
	current.Store(&situation{})
	registry := basemetrics.NewKubeRegistry()
	registry.MustRegister(unavailable)
	registry.CustomMustRegister(metrics.NewStateCollector(func(context.Context) (metrics.State, error) { return current.Load().state() }))
	var replicas []string
	for range 2 {
		replica := httptest.NewServer(basemetrics.HandlerFor(registry, basemetrics.HandlerOpts{}))
		DeferCleanup(replica.Close)
		replicas = append(replicas, replica.Listener.Addr().String())
	}
	alerting = startPrometheus(ctx, config{"scrape_interval": "250ms", "static_configs": []config{{"targets": replicas, "labels": config{"namespace": namespace}}}})
}

func expectAlerts(ctx context.Context, s situation, names ...string) {
	GinkgoHelper()
	current.Store(&s)
	unavailable.Reset()
	unavailable.WithLabelValues(s.unavailable).Set(1)
	var alerts []OmegaMatcher
	for _, name := range names {
		alerts = append(alerts, And(HaveKeyWithValue("alertname", name), HaveKeyWithValue("namespace", namespace)))
	}
	Eventually(alerting.query).WithArguments(ctx, "ALERTS").Should(ConsistOf(alerts))
}

func endpoint(name string, wanted, actual v1alpha1.Listening, state v1alpha1.EndpointState) situation {
	return situation{endpoint: v1alpha1.EndpointStatus{Name: name, WantedScope: wanted, Scope: actual, State: state}}
}

var _ = DescribeTable("an alert is raised once for two replicas, and not by a near miss",
	func(ctx context.Context, name string, bad, fine situation) {
		expectAlerts(ctx, bad, name)
		expectAlerts(ctx, fine)
	},
	EntryDescription("%[1]s"),
	Entry(nil, "CloudIngressPrivateEndpointIsPublic",
		endpoint("api", v1alpha1.Internal, v1alpha1.External, v1alpha1.EndpointDrifted),
		endpoint("api", v1alpha1.External, v1alpha1.Internal, v1alpha1.EndpointPending)),
	Entry(nil, "CloudIngressPrivateEndpointIsPublic",
		endpoint("ingress/shop", v1alpha1.Internal, v1alpha1.External, v1alpha1.EndpointPending),
		endpoint("ingress/shop", v1alpha1.Internal, v1alpha1.Internal, v1alpha1.EndpointReady)),
	Entry(nil, "CloudIngressAdminEndpointDown",
		endpoint("admin/rh-api", v1alpha1.External, "", v1alpha1.EndpointFailed),
		endpoint("admin/rh-api", v1alpha1.External, v1alpha1.External, v1alpha1.EndpointReady)),
	Entry(nil, "CloudIngressAdminEndpointDown",
		endpoint("admin/rh-api", v1alpha1.External, v1alpha1.External, v1alpha1.EndpointPending),
		endpoint("admin/being-removed", "", v1alpha1.External, v1alpha1.EndpointPending)),
	Entry(nil, "CloudIngressChangeStuck", situation{dirtyFor: 16 * time.Minute}, situation{dirtyFor: 12 * time.Minute}),
	Entry(nil, "CloudIngressDegraded", situation{degraded: metav1.ConditionTrue}, situation{degraded: metav1.ConditionFalse}),
	Entry(nil, "CloudIngressAPIServiceUnavailable", situation{unavailable: sandbox.APIServiceName}, situation{unavailable: "v1beta1.metrics.k8s.io"}),
	Entry(nil, "CloudIngressStateUnknown", situation{readError: errors.New("the host is down")}, situation{}),
)

// expectRulesToHaveTheirMetrics names a certificate that is missing, since only an unfinished change is dirty.
func expectRulesToHaveTheirMetrics(ctx context.Context, scraper *prometheus) {
	GinkgoHelper()
	kubectl.Apply(strings.Replace(framework.Example("private.yaml"), `dnsName: "*.apps"`, `dnsName: "*.apps"`+"\n    certificate: {name: not-there-yet}", 1))

	used := regexp.MustCompile(`[a-z]+(_[a-z]+)+`).FindAllString(string(shippedRules()), -1)
	Expect(used).To(ContainElement("cloud_ingress_endpoint_dirty_timestamp_seconds"))
	for _, name := range used {
		if strings.HasPrefix(name, "aggregator_") {
			Expect(strings.Split(kubectl.Must("get", "--raw=/metrics").Stdout, "\n")).To(ContainElement(name + `{name="` + sandbox.APIServiceName + `"} 0`))
		} else {
			Eventually(scraper.query).WithArguments(ctx, "last_over_time("+name+"[5m])").ShouldNot(BeEmpty(), name)
		}
	}
}
