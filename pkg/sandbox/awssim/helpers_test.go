package awssim_test

import (
	"errors"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/smithy-go"
	"github.com/google/go-cmp/cmp"

	"github.com/cloud-ingress/apiserver/pkg/sandbox/awssim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
)

const (
	apiHost  = "api.demo.example.com"
	external = "demo-x7k2p-ext"
	internal = "demo-x7k2p-int"
)

var (
	internet = sim.Client{IP: netip.MustParseAddr("203.0.113.9")}
	inVPC    = sim.Client{IP: netip.MustParseAddr("10.0.130.9"), InVPC: true}
)

// world is a cluster, with real SDK clients that do not retry.
type world struct {
	*testing.T
	cloud  *awssim.Cluster
	config aws.Config
	elb    *elb.Client
	ec2    *ec2.Client
	dns    *route53.Client
}

// run gives the test a cluster with real timings, on a fake clock.
func run(t *testing.T, options awssim.Options, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		options.Timings = sim.RealTimings
		cloud := awssim.New(options)
		test(connect(t, cloud, static(cloud.Key())))
	})
}

func inBothLayouts(t *testing.T, test func(*world)) {
	for _, layout := range []sim.Layout{sim.Terraform, sim.ClusterAPI} {
		t.Run(string(layout), func(t *testing.T) { run(t, awssim.Options{Layout: layout}, test) })
	}
}

func static(key awssim.Key) aws.CredentialsProvider {
	return credentials.NewStaticCredentialsProvider(key.ID, key.Secret, "")
}

func connect(t *testing.T, cloud *awssim.Cluster, as aws.CredentialsProvider) *world {
	config := aws.Config{
		Region:       cloud.Installation().Infrastructure.PlatformStatus.AWS.Region,
		Credentials:  as,
		BaseEndpoint: new("http://aws.invalid"),
		HTTPClient:   &http.Client{Transport: sim.Transport(cloud)},
		Retryer:      func() aws.Retryer { return aws.NopRetryer{} },
	}
	return &world{t, cloud, config, elb.NewFromConfig(config), ec2.NewFromConfig(config), route53.NewFromConfig(config)}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) equal(got, want any) {
	w.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.Errorf("(-want +got)\n%s", diff)
	}
}

func (w *world) contains(text, part string) {
	w.Helper()
	if !strings.Contains(text, part) {
		w.Errorf("%q does not contain %q", text, part)
	}
}

func (w *world) fails(err error, code string) {
	w.Helper()
	if failure, ok := errors.AsType[smithy.APIError](err); !ok || failure.ErrorCode() != code {
		w.Fatalf("got %v, want %s", err, code)
	}
}

func (w *world) reaches(from sim.Client, host string, port int32, backend string) {
	w.Helper()
	if verdict := w.cloud.Reach(from, host, port); !verdict.Reached || verdict.Backend != backend {
		w.Errorf("%s from %s: got %+v, want to reach %s", host, from.IP, verdict, backend)
	}
}

func (w *world) blocked(from sim.Client, host string, port int32, why string) {
	w.Helper()
	if verdict := w.cloud.Reach(from, host, port); verdict.Reached || !strings.Contains(verdict.Why, why) {
		w.Errorf("%s from %s: got %+v, want %q", host, from.IP, verdict, why)
	}
}

func (w *world) describe(name string) (elbtypes.LoadBalancer, error) {
	out, err := w.elb.DescribeLoadBalancers(w.Context(), &elb.DescribeLoadBalancersInput{Names: []string{name}})
	if err != nil {
		return elbtypes.LoadBalancer{}, err
	}
	return out.LoadBalancers[0], nil
}

func (w *world) groupOf(b elbtypes.LoadBalancer) elbtypes.TargetGroup {
	return must(w.elb.DescribeTargetGroups(w.Context(), &elb.DescribeTargetGroupsInput{LoadBalancerArn: b.LoadBalancerArn})).TargetGroups[0]
}

// copyOf is the request that would build the balancer again, without its tags.
func copyOf(b elbtypes.LoadBalancer) *elb.CreateLoadBalancerInput {
	in := &elb.CreateLoadBalancerInput{Name: b.LoadBalancerName, Type: b.Type, Scheme: b.Scheme, SecurityGroups: b.SecurityGroups}
	for _, zone := range b.AvailabilityZones {
		in.Subnets = append(in.Subnets, *zone.SubnetId)
	}
	return in
}

func (w *world) create(in *elb.CreateLoadBalancerInput) (elbtypes.LoadBalancer, error) {
	out, err := w.elb.CreateLoadBalancer(w.Context(), in)
	if err != nil {
		return elbtypes.LoadBalancer{}, err
	}
	return out.LoadBalancers[0], nil
}

func (w *world) remove(b elbtypes.LoadBalancer) error {
	return errOf(w.elb.DeleteLoadBalancer(w.Context(), &elb.DeleteLoadBalancerInput{LoadBalancerArn: b.LoadBalancerArn}))
}

func (w *world) listen(b elbtypes.LoadBalancer, g elbtypes.TargetGroup) error {
	return errOf(w.elb.CreateListener(w.Context(), &elb.CreateListenerInput{
		LoadBalancerArn: b.LoadBalancerArn, Protocol: "TCP", Port: aws.Int32(6443),
		DefaultActions: []elbtypes.Action{{Type: "forward", TargetGroupArn: g.TargetGroupArn}},
	}))
}

func (w *world) targets(g elbtypes.TargetGroup) []elbtypes.TargetHealthDescription {
	return must(w.elb.DescribeTargetHealth(w.Context(), &elb.DescribeTargetHealthInput{TargetGroupArn: g.TargetGroupArn})).TargetHealthDescriptions
}

func (w *world) health(g elbtypes.TargetGroup) string {
	var states []string
	for _, target := range w.targets(g) {
		states = append(states, string(target.TargetHealth.State))
	}
	return strings.Join(states, " ")
}

func (w *world) inject(operation string, fault sim.Fault) {
	w.ok(w.cloud.Calls().AddRule(sim.Rule{Operation: operation, Fault: fault, Count: 1}))
}

func where(name, value string) []ec2types.Filter {
	return []ec2types.Filter{{Name: &name, Values: []string{value}}}
}
