// Command client shows the generated client at work: it plans closing the
// cluster's API, closes it, and waits until that is live. It uses $KUBECONFIG.
//
//	go run ./artifacts/examples/client
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	apply "github.com/cloud-ingress/apiserver/generated/applyconfiguration/cloudingress/v1alpha1"
	client "github.com/cloud-ingress/apiserver/generated/clientset/versioned/typed/cloudingress/v1alpha1"
)

const name = "publishingstrategy"

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		return err
	}
	clients, err := client.NewForConfig(config)
	if err != nil {
		return err
	}
	strategies := clients.PublishingStrategies(v1alpha1.DefaultNamespace)
	if err := closeAPI(ctx, strategies); err != nil {
		return err
	}
	return awaitReady(ctx, strategies)
}

// closeAPI applies one field, and leaves the routers to whoever manages them.
func closeAPI(ctx context.Context, strategies client.PublishingStrategyInterface) error {
	private := apply.PublishingStrategy(name, v1alpha1.DefaultNamespace).WithSpec(apply.PublishingStrategySpec().
		WithDefaultAPIServerIngress(apply.DefaultAPIServerIngress().WithListening(v1alpha1.Internal)))
	planned, err := strategies.Apply(ctx, private, metav1.ApplyOptions{FieldManager: "example", Force: true, DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return err
	}
	for _, step := range planned.Status.Plan {
		fmt.Println("will", step)
	}
	// When this succeeds, the API is closed. A refusal means that nothing has changed.
	_, err = strategies.Apply(ctx, private, metav1.ApplyOptions{FieldManager: "example", Force: true})
	return err
}

func awaitReady(ctx context.Context, strategies client.PublishingStrategyInterface) error {
	return wait.PollUntilContextTimeout(ctx, time.Second, 10*time.Minute, true, func(ctx context.Context) (bool, error) {
		// Closing the API can break this connection, or leave it hanging. The next one may take another way.
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		strategy, err := strategies.Get(ctx, name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err), apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
			return false, err
		case err != nil:
			log.Println("trying again:", err)
			return false, nil
		case !meta.IsStatusConditionTrue(strategy.Status.Conditions, v1alpha1.ConditionReady):
			return false, nil
		}
		for _, endpoint := range strategy.Status.Endpoints {
			fmt.Println(endpoint.Name, "is", endpoint.Scope)
		}
		return true, nil
	})
}
