package install

import (
	"context"
	"errors"
	"fmt"
	"net/http"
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
	alerting *prometheus
	// exporter serves the latest situation, and situations counts them.
	exporter   atomic.Pointer[http.Handler]
	situations int
)

func (s situation) state(context.Context) (metrics.State, error) {
	var object v1alpha1.PublishingStrategy
	object.Name = "object"
	object.Status.Endpoints = []v1alpha1.EndpointStatus{s.endpoint}
	object.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionDegraded, Status: s.degraded}}
	return metrics.State{
		Strategies: []v1alpha1.PublishingStrategy{object},
		Dirty:      map[string]storagev1.Dirty{"api": {Since: metav1.NewTime(time.Now().Add(-s.dirtyFor))}},
	}, s.readError
}

// export replaces all metrics at once, so that no scrape mixes two situations. It returns this one's number.
func (s situation) export() int {
	situations++
	number := basemetrics.NewGauge(&basemetrics.GaugeOpts{Name: "situation_scraped", Help: "The test's."})
	unavailable := basemetrics.NewGaugeVec(&basemetrics.GaugeOpts{Name: "aggregator_unavailable_apiservice", Help: "The host's."}, []string{"name"})
	registry := basemetrics.NewKubeRegistry()
	registry.MustRegister(number, unavailable)
	registry.CustomMustRegister(metrics.NewStateCollector(s.state))
	number.Set(float64(situations))
	unavailable.WithLabelValues(s.unavailable).Set(1)
	exporter.Store(new(basemetrics.HandlerFor(registry, basemetrics.HandlerOpts{})))
	return situations
}

// startAlerting comes first in the suite, because Prometheus takes seconds to begin scraping.
func startAlerting(ctx context.Context) {
	situation{}.export()
	var replicas []string
	for range 2 {
		replica := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*exporter.Load()).ServeHTTP(w, r) }))
		DeferCleanup(replica.Close)
		replicas = append(replicas, replica.Listener.Addr().String())
	}
	job := config{"scrape_interval": "250ms", "static_configs": []config{{"targets": replicas, "labels": config{"namespace": namespace}}}}
	alerting = startPrometheus(ctx, job, config{"record": "situation_evaluated", "expr": "situation_scraped"})
}

// expectAlerts counts only an answer in which the rules have seen the situation on both replicas.
// A failed scrape also clears an alert, or raises CloudIngressStateUnknown.
func expectAlerts(ctx context.Context, s situation, names ...string) {
	GinkgoHelper()
	evaluated := HaveKeyWithValue("__name__", "situation_evaluated")
	series := []OmegaMatcher{evaluated, evaluated}
	for _, name := range names {
		series = append(series, And(HaveKeyWithValue("alertname", name), HaveKeyWithValue("namespace", namespace)))
	}
	Eventually(alerting.query).WithArguments(ctx, fmt.Sprint("ALERTS or situation_evaluated == ", s.export())).Should(ConsistOf(series))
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

func expectRulesToHaveTheirMetrics(ctx context.Context, scraper *prometheus) {
	GinkgoHelper()
	// Only an unfinished change is dirty, and a missing certificate keeps this one unfinished.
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
