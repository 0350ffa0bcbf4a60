package migrate

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
