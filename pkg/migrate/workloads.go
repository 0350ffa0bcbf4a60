package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cloud-ingress/apiserver/artifacts"
	"github.com/cloud-ingress/apiserver/pkg/apiserver"
	"github.com/cloud-ingress/apiserver/pkg/cluster"
)

const (
	// oldOperator names its Deployment, and the Service that the fleet's alerts expect to be scraped.
	oldOperator = "cloud-ingress-operator"
	// nameLabel is on everything that the server's manifests make.
	nameLabel = "app.kubernetes.io/name"
)

func (j *Job) stopOperator(ctx context.Context) error {
	operator, err := cluster.Find[appsv1.Deployment](ctx, j.client, j.Namespace, oldOperator)
	if err != nil {
		return err
	}
	if operator == nil {
		j.notice("there is no Deployment %s/%s, so a rollback will not start one", j.Namespace, oldOperator)
		return j.awaitNoPods(ctx, map[string]string{"name": oldOperator})
	}
	if replicas := ptr.Deref(operator.Spec.Replicas, 1); replicas > 0 {
		j.record.Replicas = replicas
		if err := j.save(ctx, "its replica count"); err != nil {
			return err
		}
		if err := j.scale(ctx, operator, 0); err != nil {
			return err
		}
	}
	err = j.await(ctx, "the old operator to stop", func(ctx context.Context) error {
		err := j.client.Get(ctx, client.ObjectKeyFromObject(operator), operator)
		switch {
		case err != nil:
			return err
		case ptr.Deref(operator.Spec.Replicas, 1) > 0:
			return errors.New("something has scaled it up again; find what applies its Deployment, and stop that")
		case operator.Status.Replicas > 0 || operator.Status.ObservedGeneration < operator.Generation:
			return errors.New("its Deployment has not scaled down yet")
		}
		return nil
	})
	if err != nil {
		return err
	}
	return j.awaitNoPods(ctx, operator.Spec.Selector.MatchLabels)
}

// awaitNoPods counts terminating pods too, which a Deployment's status does not.
func (j *Job) awaitNoPods(ctx context.Context, labels client.MatchingLabels) error {
	return j.await(ctx, "the pods to end", func(ctx context.Context) error {
		var pods corev1.PodList
		err := j.client.List(ctx, &pods, client.InNamespace(j.Namespace), labels)
		for _, pod := range pods.Items {
			if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
				return fmt.Errorf("the pod %s is still there", pod.Name)
			}
		}
		return err
	})
}

func (j *Job) startOperator(ctx context.Context) error {
	operator, err := cluster.Find[appsv1.Deployment](ctx, j.client, j.Namespace, oldOperator)
	switch {
	case err != nil:
		return err
	case operator == nil:
		j.notice("there is no Deployment %s/%s: install the old operator again, since nothing acts on the objects now", j.Namespace, oldOperator)
	case ptr.Deref(operator.Spec.Replicas, 1) > 0:
	case j.record.Replicas == 0:
		j.notice("the old operator was not running before the migration: scale it up, since nothing acts on the objects now")
	default:
		return j.scale(ctx, operator, j.record.Replicas)
	}
	return nil
}

func (j *Job) scale(ctx context.Context, deployment *appsv1.Deployment, replicas int32) error {
	return j.act(fmt.Sprintf("scale the Deployment %s to %d", deployment.Name, replicas), func() error {
		return cluster.Patch(ctx, j.client, deployment, func(d *appsv1.Deployment) error {
			d.Spec.Replicas = &replicas
			return nil
		})
	})
}

func leadsToServer(service *corev1.Service) bool {
	return service != nil && service.Spec.Selector[nameLabel] == apiserver.Name
}

// takeMetrics replaces the old Service's selector and ports. An apply would merge them, and select no pod.
func (j *Job) takeMetrics(ctx context.Context) error {
	live, err := cluster.Find[corev1.Service](ctx, j.client, j.Namespace, oldOperator)
	if err != nil || leadsToServer(live) {
		return err
	}
	if j.record.Metrics = nil; live != nil {
		j.record.Metrics = &route{Labels: live.Labels, Selector: live.Spec.Selector, Ports: live.Spec.Ports}
	}
	if err := j.save(ctx, "the Service "+oldOperator); err != nil {
		return err
	}
	ours, err := shippedMetricsRoute()
	if err != nil {
		return err
	}
	return j.act("point the Service "+oldOperator+" at the server's metrics", func() error { return j.reroute(ctx, live, ours) })
}

func (j *Job) returnMetrics(ctx context.Context) error {
	live, err := cluster.Find[corev1.Service](ctx, j.client, j.Namespace, oldOperator)
	if err != nil || !leadsToServer(live) {
		return err
	}
	return j.act("give the Service "+oldOperator+" back to the old operator", func() error {
		if j.record.Metrics == nil {
			return j.client.Delete(ctx, live)
		}
		return j.reroute(ctx, live, *j.record.Metrics)
	})
}

// route is what differs between the old operator's metrics Service and the server's.
type route struct {
	Labels   map[string]string    `json:"labels,omitempty"`
	Selector map[string]string    `json:"selector,omitempty"`
	Ports    []corev1.ServicePort `json:"ports,omitempty"`
}

func (j *Job) reroute(ctx context.Context, live *corev1.Service, to route) error {
	if live == nil {
		return j.client.Create(ctx, &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: j.Namespace, Name: oldOperator, Labels: to.Labels},
			Spec:       corev1.ServiceSpec{Selector: to.Selector, Ports: to.Ports},
		})
	}
	return cluster.Patch(ctx, j.client, live, func(service *corev1.Service) error {
		service.Labels, service.Spec.Selector, service.Spec.Ports = to.Labels, to.Selector, to.Ports
		return nil
	})
}

func shippedMetricsRoute() (route, error) {
	file, err := artifacts.Files.Open("deploy/base/services.yaml")
	if err != nil {
		return route{}, err
	}
	defer func() { _ = file.Close() }()
	for documents := yaml.NewYAMLToJSONDecoder(file); ; {
		var service corev1.Service
		if err := documents.Decode(&service); err != nil {
			return route{}, fmt.Errorf("find the Service %s in the built-in manifests: %w", oldOperator, err)
		}
		if service.Name == oldOperator {
			labels := map[string]string{nameLabel: apiserver.Name}
			maps.Copy(labels, service.Labels)
			return route{Labels: labels, Selector: service.Spec.Selector, Ports: service.Spec.Ports}, nil
		}
	}
}
