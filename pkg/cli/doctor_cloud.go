package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/pkg/cloud/cloudconfig"
)

const noCloudNeeded = "none are needed for the API, which is not managed here. An NGINX router or a Gateway on AWS or GCP needs them"

func (d *doctor) checkCredentials(ctx context.Context) finding {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	const fix = "apply the server's CredentialsRequest, or create the Secret by hand; the server needs no restart"
	var names []string
	for _, cloud := range cloudconfig.All() {
		names = append(names, cloud.Secret)
		secret, err := d.kube.CoreV1().Secrets(d.namespace).Get(ctx, cloud.Secret, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			continue
		case err != nil:
			return unreadable("the credentials Secret", err)
		}
		if err := cloud.CheckCredentials(secret.Data); err != nil {
			return judged(failed, "the Secret %s cannot be used: %v", secret.Name, err).fixf(fix)
		}
		return judged(passed, "the Secret %s is well formed", secret.Name)
	}
	missing := fmt.Sprintf("there is no Secret %s in %s", strings.Join(names, " or "), d.namespace)
	if d.needsCloud(ctx) {
		return judged(failed, "%s", missing).fixf(fix)
	}
	// Without OpenShift's router, every router is NGINX or a Gateway. Only the server knows whether its flags name a cloud.
	result := judged(passed, noCloudNeeded)
	for _, strategy := range d.objects.strategies {
		for _, status := range strategy.Status.Endpoints {
			if strings.Contains(status.Message, v1alpha1.NoCredentials) {
				return judged(failed, "%s, and %s needs one for its DNS records", missing, status.Name).fixf(fix)
			}
			if strings.Contains(strings.Join(status.Unconfirmed, " "), v1alpha1.NoCredentials) {
				result = judged(warned, "%s, so the load balancer of %s cannot be checked", missing, status.Name).fixf(fix)
			}
		}
	}
	return result
}

// needsCloud is true unless the cluster is known to have no API balancers that the server could manage.
func (d *doctor) needsCloud(ctx context.Context) bool {
	infrastructure, err := fetch[configv1.Infrastructure](ctx, d.session, "/apis/config.openshift.io/v1/infrastructures/cluster")
	if err != nil || infrastructure.Status.PlatformStatus == nil {
		return !apierrors.IsNotFound(err)
	}
	_, supported := cloudconfig.Find(infrastructure.Status.PlatformStatus.Type)
	return supported
}

var cloudWrites = judged(skipped,
	"only a write can test the permissions to delete or create the API's public balancer, and to change DNS records").
	fixf("compare the cloud's policy with the server's CredentialsRequest; a write that lacks a permission names it")

// checkCloudReads has the server plan a close, which reads the balancers, the records and the Machines.
func (d *doctor) checkCloudReads(ctx context.Context) finding {
	if !d.serving {
		return judged(skipped, "the cloud is asked through the server").fixf("see the check server")
	}
	if !d.needsCloud(ctx) {
		return judged(passed, "none are needed for the API, which is not managed here")
	}
	probe, home := request{scope: v1alpha1.Internal, api: true}, d.objects.home()
	if apiScope(home) == v1alpha1.Internal {
		// Only a new hold makes the server look at an API that is set to private already.
		probe.hold = "a dry run by doctor at " + time.Now().Format(time.RFC3339Nano)
	}
	plan, err := d.sendOnLatest(ctx, probe.editOf(home), metav1.DryRunAll)
	const fix = "do as the message says; the server reads its credentials afresh for each write"
	switch {
	case apierrors.IsForbidden(err) && hasCause(err, v1alpha1.CauseLockout):
		return judged(warned, "the API's balancers can be read, but a close would be refused: %v", err).
			fixf("fix the admin endpoint; an emergency close with --hold is not refused")
	case hasCause(err, v1alpha1.CausePolicyParameters):
		return unreadableParameters(err)
	case apierrors.IsForbidden(err):
		return judged(skipped, "this takes a dry run, which you may not make: %v", err).fixf("run doctor with the role cloud-ingress-responder")
	case apierrors.IsBadRequest(err):
		return judged(warned, "the server cannot close this API: %v", err).fixf("do as the message says, if the API is to be managed")
	case err != nil:
		return judged(failed, "%v", err).fixf(fix)
	}
	if status := endpointOf(plan, apiEndpoint); status.State == v1alpha1.EndpointFailed {
		return judged(failed, "%s", status.Message).fixf(fix)
	}
	return judged(passed, "a dry run has read all that closing the API needs")
}

func (d *doctor) checkDrift() []finding {
	if !d.serving {
		return []finding{judged(skipped, "it is read from the server, and is not corrected while that is down").fixf("see the check server")}
	}
	var findings []finding
	endpoints := 0
	for _, object := range d.objects.objects() {
		endpoints += len(object.Observed().Endpoints)
		findings = append(findings, d.driftOf(object)...)
	}
	if len(findings) == 0 {
		return []finding{judged(passed, "none, in %d managed endpoints", endpoints)}
	}
	return findings
}

func (d *doctor) driftOf(object v1alpha1.Object) []finding {
	var findings []finding
	if problem := invalidity(object); problem != "" {
		findings = append(findings, judged(failed, "%s: %s", ref(object), problem).fixf("kubectl -n %s edit %s", d.namespace, ref(object)))
	}
	for _, status := range object.Observed().Endpoints {
		switch status.State {
		case v1alpha1.EndpointDrifted:
			findings = append(findings, judged(failed, "%s", progress(status)).
				fixf("change the spec to match, or resume repair: %s", d.resumeCommand(object)))
		case v1alpha1.EndpointFailed:
			findings = append(findings, judged(failed, "%s", progress(status)).fixf("remove the cause in the message; repair keeps trying"))
		case v1alpha1.EndpointPending:
			findings = append(findings, judged(warned, "%s", progress(status)).fixf("wait; a new load balancer takes about three minutes"))
		}
	}
	if len(findings) == 0 && v1alpha1.IsPaused(object) {
		findings = append(findings, judged(warned, "%s is paused, so drift would not be corrected", ref(object)).fixf("%s", d.resumeCommand(object)))
	}
	return findings
}
