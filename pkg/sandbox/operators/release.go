package operators

import (
	"context"
	"fmt"

	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const clusterVersionName = "version"

// SetVersion records a completed upgrade. The stand-ins behave like that release from their next tick.
func SetVersion(ctx context.Context, c client.Client, release string) error {
	if _, err := parseRelease(release); err != nil {
		return err
	}
	clusterVersion, err := readClusterVersion(ctx, c)
	if err != nil {
		return err
	}
	completeUpgrade(clusterVersion, release)
	return c.Status().Update(ctx, clusterVersion)
}

func completeUpgrade(clusterVersion *configv1.ClusterVersion, release string) {
	now, image := metav1.Now(), "registry.example.com/release:"+release
	status := &clusterVersion.Status
	status.Desired = configv1.Release{Version: release, Image: image}
	status.ObservedGeneration = clusterVersion.Generation
	status.History = append([]configv1.UpdateHistory{{
		State: configv1.CompletedUpdate, Version: release, Image: image, StartedTime: now, CompletionTime: &now,
	}}, status.History...)
}

func readClusterVersion(ctx context.Context, c client.Reader) (*configv1.ClusterVersion, error) {
	clusterVersion := &configv1.ClusterVersion{}
	if err := c.Get(ctx, client.ObjectKey{Name: clusterVersionName}, clusterVersion); err != nil {
		return nil, fmt.Errorf("reading the cluster's version: %w", err)
	}
	return clusterVersion, nil
}

// readRelease returns the release that every component has reached, or during an install its target.
func readRelease(ctx context.Context, c client.Reader) (*version.Version, error) {
	clusterVersion, err := readClusterVersion(ctx, c)
	if err != nil {
		return nil, err
	}
	for _, entry := range clusterVersion.Status.History {
		if entry.State == configv1.CompletedUpdate {
			return parseRelease(entry.Version)
		}
	}
	return parseRelease(clusterVersion.Status.Desired.Version)
}
