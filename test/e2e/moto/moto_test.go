// Package moto_test gets a second opinion from other people's code: moto, a mock of AWS, and the
// real service controller of k8s.io/cloud-provider-aws. Moto has no delays and few of AWS's
// errors, so everything else is tested against our own simulator.
package moto_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	provider "github.com/cloud-ingress/apiserver/pkg/cloud/aws"
	"github.com/cloud-ingress/apiserver/pkg/cloud/platforms"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/endpoint"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/assets"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/memcluster"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/process"
	"github.com/cloud-ingress/apiserver/registry"
	"github.com/cloud-ingress/apiserver/registry/commit"
	"github.com/cloud-ingress/apiserver/test/inprocess"
)

const (
	infra  = "demo-x7k2p"
	region = "us-east-1"
)

func TestTheAPIOnMoto(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	g.SetDefaultEventuallyTimeout(time.Minute)
	g.SetDefaultEventuallyPollingInterval(200 * time.Millisecond)
	account := install(ctx, startMoto(t))
	host := memcluster.New(cluster.NewScheme())
	server := startServer(t, host, account.facts)
	installed := account.describePublic(ctx)

	g.Expect(server.Apply(inprocess.Strategy(v1alpha1.Internal)).Err).To(Succeed())
	g.Expect(account.elb.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{Names: []string{infra + "-ext"}})).Error().To(MatchError(ContainSubstring("LoadBalancerNotFound")))
	g.Expect(account.target(ctx, account.publicZone, "api")).To(HavePrefix(infra + "-int"))

	g.Expect(server.Apply(inprocess.Strategy(v1alpha1.External)).Err).To(Succeed())
	g.Eventually(server.Get).WithArguments(inprocess.Strategy("")).Should(Satisfy(inprocess.IsReady))
	g.Expect(account.target(ctx, account.publicZone, "api")).To(HavePrefix(infra + "-ext"))
	g.Expect(account.describePublic(ctx)).To(Equal(installed))
}

func startMoto(t *testing.T) aws.Config {
	address := must(process.FreeAddress(t.Context()))
	moto := must(process.Start(t.Context(), process.Spec{
		Path: must(assets.Moto(t.Context())), Args: []string{"-H", address.Addr().String(), "-p", strconv.Itoa(int(address.Port()))},
		Env:     []string{"PATH=" + os.Getenv("PATH"), "AWS_EC2_METADATA_DISABLED=true", "MOTO_EC2_LOAD_DEFAULT_AMIS=false"},
		LogFile: filepath.Join(t.TempDir(), "moto.log"),
	}))
	t.Cleanup(moto.Kill)
	url := "http://" + address.String()
	// A variable for one service would outrank this one.
	inprocess.UnsetEndpointVariables()
	t.Setenv("AWS_ENDPOINT_URL", url)
	config := aws.Config{Region: region, BaseEndpoint: &url, HTTPClient: &http.Client{}, Credentials: credentials.NewStaticCredentialsProvider("fake", "fake", "")}
	NewWithT(t).Expect(moto.WaitUntil(t.Context(), func(ctx context.Context) error {
		_, err := route53.NewFromConfig(config).ListHostedZones(ctx, &route53.ListHostedZonesInput{})
		return err
	})).To(Succeed())
	return config
}

func startServer(t *testing.T, host *memcluster.Cluster, facts cluster.Facts) *inprocess.Replica {
	NewWithT(t).Expect(host.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: provider.SecretName},
		Data:       map[string][]byte{"aws_access_key_id": []byte("fake"), "aws_secret_access_key": []byte("fake")},
	})).To(Succeed())
	served := must(registry.New(commit.Config{
		Client: host, Facts: cluster.Fixed(facts), Authorizer: authorizerfactory.NewAlwaysAllowAuthorizer(), Events: &record.FakeRecorder{},
		Connections: &cloud.Connections{Client: host, Namespace: v1alpha1.DefaultNamespace, Platforms: platforms.All()},
		Lock:        publish.NewLock(host, client.ObjectKey{Namespace: v1alpha1.DefaultNamespace, Name: "write"}, "only"),
		Budget:      inprocess.Budget, Namespace: v1alpha1.DefaultNamespace,
	}, nil))
	repairer := publish.NewRepairer(served.Engine, inprocess.Resync)
	go repairer.Run(t.Context())
	go endpoint.Watch(t.Context(), host, true, repairer.Enqueue)
	return &inprocess.Replica{Registry: served}
}
