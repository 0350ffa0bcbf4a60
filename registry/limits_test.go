package registry_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
	"github.com/cloud-ingress/apiserver/pkg/endpoint"
	"github.com/cloud-ingress/apiserver/pkg/publish"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/awssim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/operators"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/sim"
	"github.com/cloud-ingress/apiserver/pkg/sandbox/world"
	"github.com/cloud-ingress/apiserver/registry"
	"github.com/cloud-ingress/apiserver/registry/commit"
)

// These tests link no cloud SDK, so that the race detector can afford them. OpenShift's routers need none.

type replica struct {
	*commit.REST
	status rest.Updater
}

// withReplicas runs a test against two replicas, each with its repair loop, on a host that takes 20 ms for a call.
func withReplicas(t *testing.T, test func(context.Context, *WithT, [2]replica)) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var background sync.WaitGroup
		defer background.Wait()
		ctx, cancel := context.WithCancel(request.WithNamespace(t.Context(), v1alpha1.DefaultNamespace))
		defer cancel()
		w, err := world.New(ctx, awssim.New(awssim.Options{}), operators.Options{OpenShiftVersion: "4.18.0"})
		g.Expect(err).NotTo(HaveOccurred())
		background.Go(func() { g.Expect(w.Run(ctx)).To(Succeed()) })
		calls := &sim.Calls{}
		calls.SetLatency(20 * time.Millisecond)
		var replicas [2]replica
		for i := range replicas {
			host := w.Cluster.Through(calls)
			served, err := registry.New(commit.Config{
				Client: host, Facts: cluster.FromOpenShift(host), Connections: &cloud.Connections{}, Events: &record.FakeRecorder{},
				Authorizer: authorizerfactory.NewAlwaysAllowAuthorizer(), Budget: 25 * time.Second, Namespace: v1alpha1.DefaultNamespace,
				Lock: publish.NewLock(host, client.ObjectKey{Namespace: v1alpha1.DefaultNamespace, Name: "write"}, fmt.Sprint(i)),
			}, nil)
			g.Expect(err).NotTo(HaveOccurred())
			repairer := publish.NewRepairer(served.Engine, time.Minute)
			background.Go(func() { repairer.Run(ctx) })
			background.Go(func() { endpoint.Watch(ctx, w.Cluster, true, repairer.Enqueue) })
			replicas[i].REST, _ = served.Storage[v1alpha1.PublishingStrategies].(*commit.REST)
			replicas[i].status, _ = served.Storage[v1alpha1.PublishingStrategies+"/status"].(rest.Updater)
		}
		test(ctx, g, replicas)
	})
}

func named(name string) *v1alpha1.PublishingStrategy {
	return &v1alpha1.PublishingStrategy{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: v1alpha1.DefaultNamespace}}
}

func (r replica) create(ctx context.Context, strategy *v1alpha1.PublishingStrategy) error {
	_, err := r.Create(ctx, strategy, nil, &metav1.CreateOptions{})
	return err
}

func (r replica) get(ctx context.Context, g *WithT) *v1alpha1.PublishingStrategy {
	stored, err := r.Get(ctx, "strategy", &metav1.GetOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	return commit.As[*v1alpha1.PublishingStrategy](stored)
}

func patch(ctx context.Context, to rest.Updater, edit func(*v1alpha1.PublishingStrategy)) error {
	_, _, err := to.Update(ctx, "strategy", rest.DefaultUpdatedObjectInfo(nil, func(_ context.Context, _, old runtime.Object) (runtime.Object, error) {
		strategy := commit.As[*v1alpha1.PublishingStrategy](old).DeepCopy()
		edit(strategy)
		return strategy, nil
	}), nil, nil, false, &metav1.UpdateOptions{})
	return err
}

func TestAHundredWritersGetSuccessOr429AndNoneIsLost(t *testing.T) {
	withReplicas(t, func(ctx context.Context, g *WithT, replicas [2]replica) {
		g.Expect(replicas[0].create(ctx, named("strategy"))).To(Succeed())
		errs := make([]error, 100)
		var writers sync.WaitGroup
		for i := range errs {
			writers.Go(func() {
				errs[i] = patch(ctx, replicas[i%2], func(s *v1alpha1.PublishingStrategy) {
					metav1.SetMetaDataLabel(&s.ObjectMeta, fmt.Sprint("writer-", i), "done")
					s.Spec.ApplicationIngress = []v1alpha1.ApplicationIngress{{Default: new(true), DNSName: "*.apps", AllowedCIDRBlocks: []string{fmt.Sprintf("192.0.2.%d", i)}}}
				})
			})
		}
		time.Sleep(5 * time.Second)
		start := time.Now()
		replicas[0].get(ctx, g)
		g.Expect(time.Since(start)).To(Equal(20*time.Millisecond), "a read is one call to the host, however long the queue")
		writers.Wait()

		labels := replicas[1].get(ctx, g).Labels
		for i, err := range errs {
			_, stored := labels[fmt.Sprint("writer-", i)]
			g.Expect(stored).To(Equal(err == nil))
			if err != nil {
				_, hasRetryAfter := apierrors.SuggestsClientDelay(err)
				g.Expect(apierrors.IsTooManyRequests(err) && hasRetryAfter).To(BeTrue(), "%v", err)
			}
		}
		g.Expect(len(labels)).To(And(BeNumerically(">", 10), BeNumerically("<", 100)))
	})
}

func TestWhatIsPastALimitIsRefusedByName(t *testing.T) {
	withReplicas(t, func(ctx context.Context, g *WithT, replicas [2]replica) {
		large := named("large")
		large.Annotations = map[string]string{"note": strings.Repeat("x", 200<<10)}
		g.Expect(replicas[0].create(ctx, large)).To(And(Satisfy(apierrors.IsRequestEntityTooLargeError), MatchError(ContainSubstring("the limit is 131072"))))

		elsewhere := named("elsewhere")
		elsewhere.Namespace = "default"
		g.Expect(replicas[0].create(request.WithNamespace(ctx, "default"), elsewhere)).To(And(Satisfy(apierrors.IsForbidden), MatchError(ContainSubstring(v1alpha1.DefaultNamespace))))

		for i := range commit.MaxObjects {
			g.Expect(replicas[0].create(ctx, named(fmt.Sprint("strategy-", i)))).To(Succeed())
		}
		g.Expect(replicas[0].create(ctx, named("extra"))).To(And(Satisfy(apierrors.IsForbidden), MatchError(ContainSubstring("already 64 objects"))))
	})
}

func TestAClientCanAddAConditionAndNothingElseThroughStatus(t *testing.T) {
	withReplicas(t, func(ctx context.Context, g *WithT, replicas [2]replica) {
		g.Expect(replicas[0].create(ctx, named("strategy"))).To(Succeed())
		before := replicas[0].get(ctx, g)
		g.Expect(patch(ctx, replicas[0].status, func(s *v1alpha1.PublishingStrategy) {
			s.Spec.DefaultAPIServerIngress.Listening = v1alpha1.External
			s.Annotations = map[string]string{v1alpha1.AnnotationPaused: "true"}
			s.Status.Hold = &v1alpha1.Hold{User: "forged"}
			s.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: "False"}, {Type: "Audited", Status: "True", Reason: "Yearly"}}
		})).To(Succeed())

		after := replicas[1].get(ctx, g)
		g.Expect(after.Status.Conditions).To(ConsistOf(before.Status.Conditions[0], before.Status.Conditions[1], before.Status.Conditions[2], HaveField("Type", "Audited")))
		after.ResourceVersion, after.Status.Conditions = before.ResourceVersion, before.Status.Conditions
		g.Expect(after).To(Equal(before))
	})
}
