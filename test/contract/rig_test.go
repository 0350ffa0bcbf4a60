// Package contract_test holds every cloud to one contract, through the real write
// path and the real SDKs, and then tries each cloud's credentials and special clusters.
package contract_test

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/awssim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/gcpsim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	. "github.com/cloud-ingress/apiserver/test/inprocess"
)

const (
	private = v1alpha1.Internal
	public  = v1alpha1.External
	infra   = "demo-x7k2p"
)

var layouts = []sim.Layout{sim.Terraform, sim.ClusterAPI}

// journal is a list of lines that many goroutines add to.
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) add(lines ...string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, lines...)
}

// take returns the lines so far, and starts afresh.
func (j *journal) take() (lines []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	lines, j.lines = j.lines, nil
	return lines
}

var logs journal

func TestMain(m *testing.M) {
	// Each cluster is a few megabytes of short-lived objects, so by default the collector takes much of the time.
	debug.SetGCPercent(800)
	klog.SetLogger(funcr.New(func(_, line string) { logs.add(line) }, funcr.Options{}))
	// The clouds' own host names are what the tests expect, and no request leaves the process under them.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.Contains(name, "_ENDPOINT_URL") {
			_ = os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}

// tap sits between the server and a simulated cloud.
type tap struct {
	sim.Cloud
	hosts, bearers, denials journal

	mu sync.Mutex
	// answer, if set, may answer a request in the cloud's place.
	answer func(http.ResponseWriter, *http.Request) bool
}

func (t *tap) intercept(answer func(http.ResponseWriter, *http.Request) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.answer = answer
}

func (t *tap) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	t.hosts.add(request.Host)
	if token, ok := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer "); ok {
		t.bearers.add(token)
	} else if token = request.Header.Get("X-Amz-Security-Token"); token != "" {
		t.bearers.add(token)
	}
	t.mu.Lock()
	answer := t.answer
	t.mu.Unlock()
	if answer == nil || !answer(w, request) {
		t.Cloud.ServeHTTP(denialWatcher{w, func() { t.denials.add(request.URL.Path) }}, request)
	}
}

type denialWatcher struct {
	http.ResponseWriter
	denied func()
}

func (d denialWatcher) WriteHeader(status int) {
	if status == http.StatusForbidden {
		d.denied()
	}
	d.ResponseWriter.WriteHeader(status)
}

// rig is a cluster under test. One of aws and gcp is its cloud.
type rig struct {
	*Cluster
	*WithT
	t   *testing.T
	tap *tap
	aws *awssim.Cluster
	gcp *gcpsim.Cluster
	// installed is the inventory before the first write.
	installed map[string]string
}

func run(t *testing.T, name string, install func() sim.Cloud, test func(*rig)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		r := &rig{tap: &tap{}}
		options := Options{Operators: operators.Options{NGINX: operators.NGINXHelm}, Cloud: func() sim.Cloud { r.tap.Cloud = install(); return r.tap }}
		Run(t, options, func(t *testing.T, c *Cluster) {
			r.Cluster, r.WithT, r.t, r.installed = c, NewWithT(t), t, c.Cloud.Inventory()
			r.aws, _ = r.tap.Cloud.(*awssim.Cluster)
			r.gcp, _ = r.tap.Cloud.(*gcpsim.Cluster)
			test(r)
		})
	})
}

func onAWS(t *testing.T, options awssim.Options, test func(*rig)) {
	t.Helper()
	for _, options.Layout = range layouts {
		run(t, "aws/"+string(options.Layout), AWS(options), test)
	}
}

func onGCP(t *testing.T, options gcpsim.Options, test func(*rig)) {
	t.Helper()
	for _, options.Layout = range layouts {
		run(t, "gcp/"+string(options.Layout), GCP(options), test)
	}
}

// everywhere runs a test on the usual cluster of each cloud, in each layout.
func everywhere(t *testing.T, test func(*rig)) {
	t.Helper()
	onAWS(t, awssim.Options{}, test)
	onGCP(t, gcpsim.Options{}, test)
}

// answer matches a Reply with the code, whose error or warnings say all the phrases.
func answer(code int, phrases ...string) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{HavePrefix(fmt.Sprint(code, " "))}
	for _, phrase := range phrases {
		matchers = append(matchers, ContainSubstring(phrase))
	}
	return WithTransform(func(reply Reply) string { return fmt.Sprint(reply.Code(), " ", reply.Text()) }, And(matchers...))
}

func (r *rig) must(err error) {
	r.t.Helper()
	r.Expect(err).NotTo(HaveOccurred())
}

func (r *rig) inject(operation string, fault sim.Fault, count int) {
	r.t.Helper()
	r.must(r.Cloud.Calls().AddRule(sim.Rule{Operation: operation, Fault: fault, Count: count}))
}

// apiIsExposed also sees a balancer that no name leads to.
func (r *rig) apiIsExposed() bool {
	return slices.ContainsFunc(r.Cloud.Exposed(Internet), func(v sim.Verdict) bool { return v.Backend == sim.APIBackend })
}

// close makes the API private, which must be so by the time the write returns.
func (r *rig) close() Reply {
	r.t.Helper()
	reply := r.Apply(Strategy(private))
	r.Expect(reply).To(answer(200))
	r.Expect(r.apiIsExposed()).To(BeFalse(), "the API is exposed")
	r.Expect(r.Reaches(VPC, "api")).To(BeTrue(), "the VPC reaches the API")
	r.WaitReady(Strategy(private))
	return reply
}

func (r *rig) open() {
	r.t.Helper()
	r.Publish(Strategy(public))
	r.Expect(r.Reaches(Internet, "api")).To(BeTrue(), "the internet reaches the API")
}

// roundTrip opens an admin endpoint, closes the API, and takes both back.
func (r *rig) roundTrip() {
	r.t.Helper()
	r.Publish(Scheme("rh-api", AdminRange))
	r.close()
	r.Expect([]bool{r.Reaches(Bastion, "rh-api"), r.Reaches(Internet, "rh-api")}).To(Equal([]bool{true, false}))
	r.open()
	r.Expect(r.Delete(Scheme("rh-api"))).To(answer(200))
	r.Expect(r.Changes(r.installed)).To(BeEmpty())
	r.Expect(r.Operators.Rolls()).To(BeZero())
}

// refuses expects a write to be turned down before any change.
func (r *rig) refuses(object v1alpha1.Object, code int, phrases ...string) {
	r.t.Helper()
	r.Cloud.Calls().Reset()
	r.Expect(r.Apply(object)).To(answer(code, phrases...))
	r.Expect(r.Cloud.Calls().Writes()).To(BeEmpty())
}

// settle outlasts every operation, and the doubt that follows a failure.
func settle() { Sleep(5 * time.Minute) }

func (r *rig) endpoint(object v1alpha1.Object) v1alpha1.EndpointStatus {
	r.t.Helper()
	stored, err := r.Get(object)
	r.must(err)
	r.Expect(stored.Observed().Endpoints).To(HaveLen(1))
	return stored.Observed().Endpoints[0]
}

// edit changes an object in the cluster, as its administrator would.
func edit[T client.Object](r *rig, key client.ObjectKey, object T, change func(T)) {
	r.t.Helper()
	r.must(r.World.Cluster.Get(r.t.Context(), key, object))
	change(object)
	r.must(r.World.Cluster.Update(r.t.Context(), object))
}

func (r *rig) editDNS(change func(*configv1.DNSSpec)) {
	r.t.Helper()
	edit(r, client.ObjectKey{Name: "cluster"}, &configv1.DNS{}, func(dns *configv1.DNS) { change(&dns.Spec) })
}

func (r *rig) setCredentials(data map[string][]byte) {
	r.t.Helper()
	key := client.ObjectKey{Namespace: v1alpha1.DefaultNamespace, Name: r.Cloud.Installation().CredentialsSecret}
	edit(r, key, &corev1.Secret{}, func(secret *corev1.Secret) { secret.Data = data })
}

// vocabulary is all that the contract needs to know of one cloud in one layout.
type vocabulary struct {
	// These are calls as the simulator names them, each with its permission.
	closing, opening, writingDNS [2]string
	deleteBalancer               func(name string) error
	publicBalancer               string
}

func (r *rig) words() vocabulary {
	if r.aws != nil {
		same := func(action string) [2]string { return [2]string{action, action} }
		return vocabulary{
			same("elasticloadbalancing:DeleteLoadBalancer"), same("elasticloadbalancing:CreateLoadBalancer"), same("route53:ChangeResourceRecordSets"),
			r.aws.Console().DeleteBalancer, infra + "-ext",
		}
	}
	rules := cmp.Or(map[string]string{infra + "-apiserver": "globalForwardingRules"}[r.gcp.ExternalName()], "forwardingRules")
	return vocabulary{
		[2]string{rules + ".delete", "compute." + rules + ".delete"}, [2]string{rules + ".insert", "compute." + rules + ".create"}, [2]string{"changes.create", "dns.changes.create"},
		r.gcp.Console().DeleteBalancer, r.gcp.ExternalName(),
	}
}
