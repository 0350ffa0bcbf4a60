package apiserver

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/client-go/discovery"
	"k8s.io/klog/v2"
)

// fitToHost turns off what an older host does not serve: an informer on it would keep the server from ever being ready.
func (c *Config) fitToHost(context.Context) error {
	host, err := discovery.NewDiscoveryClientForConfig(c.host)
	if err != nil {
		return err
	}
	admission, err := host.ServerResourcesForGroupVersion("admissionregistration.k8s.io/v1")
	if err != nil {
		return fmt.Errorf("ask the host which kinds of admission it has: %w", err)
	}
	resources := map[string]string{
		validating.PluginName: "validatingadmissionpolicies",
		mutating.PluginName:   "mutatingadmissionpolicies",
	}
	for plugin, resource := range resources {
		if !slices.ContainsFunc(admission.APIResources, func(served metav1.APIResource) bool {
			return served.Name == resource
		}) {
			klog.InfoS("Turned off an admission plugin, since the host does not serve its resource", "plugin", plugin)
			c.Generic.Admission.DisablePlugins = append(c.Generic.Admission.DisablePlugins, plugin)
		}
	}
	if !c.Generic.Features.EnablePriorityAndFairness {
		return nil
	}
	if _, err = host.ServerResourcesForGroupVersion("flowcontrol.apiserver.k8s.io/v1"); apierrors.IsNotFound(err) {
		klog.InfoS("Turned off priority and fairness, since the host does not serve it")
		c.Generic.Features.EnablePriorityAndFairness, err = false, nil
	}
	return err
}
