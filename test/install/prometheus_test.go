package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/assets"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/process"
	"github.com/cloud-ingress/apiserver/test/framework"
)

// config is a part of Prometheus's configuration.
type config = map[string]any

// prometheus is a real one, with the shipped rules.
type prometheus struct{ url string }

func shippedRules() json.RawMessage {
	var rule struct{ Spec json.RawMessage }
	Expect(yaml.Unmarshal(must(os.ReadFile(framework.RepoFile("artifacts", "deploy", "components", "monitoring", "prometheusrule.yaml"))), &rule)).To(Succeed())
	return rule.Spec
}

func tempFile(content []byte) string {
	path := filepath.Join(GinkgoT().TempDir(), "file")
	Expect(os.WriteFile(path, content, 0o600)).To(Succeed())
	return path
}

func startPrometheus(ctx context.Context, job config) *prometheus {
	job["job_name"] = "cloud-ingress-operator"
	file := tempFile(must(yaml.Marshal(config{
		"global":         config{"scrape_interval": "500ms", "evaluation_interval": "100ms"},
		"rule_files":     []string{tempFile(must(yaml.JSONToYAML(shippedRules())))},
		"scrape_configs": []config{job},
	})))
	dir, address := GinkgoT().TempDir(), must(process.FreeAddress(ctx)).String()
	started := must(process.Start(ctx, process.Spec{
		Path:    must(assets.Prometheus(ctx)),
		Args:    []string{"--config.file=" + file, "--web.listen-address=" + address, "--storage.tsdb.path=" + dir},
		LogFile: filepath.Join(dir, "log"),
	}))
	DeferCleanup(started.Kill)
	p := &prometheus{url: "http://" + address}
	Expect(started.WaitUntil(ctx, func(ctx context.Context) error {
		_, err := p.query(ctx, "up")
		return err
	})).To(Succeed())
	return p
}

// query returns the labels of each series that an expression gives now.
func (p *prometheus) query(ctx context.Context, expression string) (series []map[string]string, err error) {
	body, err := fetch(ctx, http.DefaultClient, p.url+"/api/v1/query?query="+url.QueryEscape(expression))
	if err != nil {
		return nil, err
	}
	var reply struct {
		Data struct {
			Result []struct{ Metric map[string]string }
		}
	}
	err = json.Unmarshal(body, &reply)
	for _, result := range reply.Data.Result {
		series = append(series, result.Metric)
	}
	return series, err
}

func fetch(ctx context.Context, c *http.Client, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := c.Do(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		body, err = nil, fmt.Errorf("%s: %s", response.Status, body)
	}
	return body, errors.Join(err, response.Body.Close())
}

func tokenOf(ctx context.Context, in, name string) string {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: in, Name: name}}
	for _, object := range []client.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: in}}, account} {
		Expect(client.IgnoreAlreadyExists(cluster.Client.Create(ctx, object))).To(Succeed())
	}
	request := &authenticationv1.TokenRequest{}
	Expect(cluster.Client.SubResource("token").Create(ctx, account, request)).To(Succeed())
	return request.Status.Token
}

// monitor is the installed ServiceMonitor's endpoint, resolved as prometheus-operator would.
type monitor struct {
	Port, Scheme, BearerTokenFile  string
	Relabelings, MetricRelabelings []config
	TLSConfig                      struct {
		ServerName string
		CA         struct{ Secret, ConfigMap struct{ Name, Key string } }
	}

	service, token string
	ca             []byte
}

// resolveMonitor looks with the rights of the ServiceAccount prometheus-k8s in a namespace.
func resolveMonitor(ctx context.Context, home string) monitor {
	var spec struct {
		Selector  struct{ MatchLabels map[string]string }
		Endpoints []monitor
	}
	Expect(json.Unmarshal([]byte(kubectl.Field("servicemonitors/"+server, ".spec")), &spec)).To(Succeed())
	m := spec.Endpoints[0]
	Expect(m.BearerTokenFile).To(Equal("/var/run/secrets/kubernetes.io/serviceaccount/token"))
	m.token = tokenOf(ctx, home, "prometheus-k8s")
	m.service = m.discover(ctx, spec.Selector.MatchLabels)
	if ca := m.TLSConfig.CA; ca.Secret.Name != "" {
		m.ca = get(ctx, ca.Secret.Name, &corev1.Secret{}).Data[ca.Secret.Key]
	} else {
		m.ca = []byte(get(ctx, ca.ConfigMap.Name, &corev1.ConfigMap{}).Data[ca.ConfigMap.Key])
	}
	return m
}

// discover returns the one selected Service, having followed its port to the port on which the pods serve.
func (m monitor) discover(ctx context.Context, selector client.MatchingLabels) string {
	asPrometheus := must(client.New(cluster.Host.ConfigWithToken(m.token), client.Options{Mapper: cluster.Client.RESTMapper()}))
	var services corev1.ServiceList
	for _, list := range []client.ObjectList{&services, &corev1.PodList{}, &discoveryv1.EndpointSliceList{}} {
		Expect(asPrometheus.List(ctx, list, client.InNamespace(namespace), selector)).To(Succeed())
	}
	Expect(services.Items).To(HaveLen(1))
	service, pod := services.Items[0], get(ctx, server, &appsv1.Deployment{}).Spec.Template
	port := pod.Spec.Containers[0].Ports[0]
	Expect(labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels))).To(BeTrue())
	Expect(service.Spec.Ports).To(ContainElement(And(HaveField("Name", m.Port), HaveField("TargetPort.StrVal", port.Name))))
	Expect(pod.Spec.Containers[0].Args).To(ContainElement(fmt.Sprint("--secure-port=", port.ContainerPort)))
	return service.Name
}

// monitoredJob stands in for prometheus-operator.
func monitoredJob(ctx context.Context, home string) config {
	m := resolveMonitor(ctx, home)
	var targets []string
	for _, replica := range cluster.Replicas() {
		targets = append(targets, replica.Address.String())
	}
	for _, step := range m.MetricRelabelings {
		step["source_labels"] = step["sourceLabels"]
		delete(step, "sourceLabels")
	}
	return config{
		"scheme": m.Scheme, "bearer_token": m.token, "scrape_interval": "1s",
		"tls_config":      config{"server_name": m.TLSConfig.ServerName, "ca_file": tempFile(m.ca)},
		"static_configs":  []config{{"targets": targets, "labels": config{"namespace": namespace, "service": m.service, "endpoint": m.Port}}},
		"relabel_configs": m.Relabelings, "metric_relabel_configs": m.MetricRelabelings,
	}
}

// expectScrapable makes the ServiceMonitor's request by hand, which is quicker than a Prometheus.
func expectScrapable(ctx context.Context, home string) {
	GinkgoHelper()
	m := resolveMonitor(ctx, home)
	scrape := func(token string) ([]byte, error) {
		trusting := must(rest.HTTPClientFor(&rest.Config{BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: m.ca, ServerName: m.TLSConfig.ServerName}}))
		return fetch(ctx, trusting, m.Scheme+"://"+cluster.Replicas()[0].Address.String()+"/metrics")
	}
	Expect(scrape(m.token)).To(ContainSubstring("\ncloud_ingress_state_readable 1\n"))
	Expect(scrape(tokenOf(ctx, home, "other"))).Error().To(MatchError(ContainSubstring("403")))
}
