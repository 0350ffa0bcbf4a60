package cli

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
)

func expectFinding(t *testing.T, got finding, result verdict, says string) {
	t.Helper()
	if got.Result != result || !strings.Contains(got.Message, says) || (got.Fix == "") != (result == passed) {
		t.Errorf("got %+v, want %s saying %q, and a fix unless it passes", got, result, says)
	}
}

func TestPodsAreJudgedWithTheirEndpoints(t *testing.T) {
	ready := corev1.Pod{Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}}
	homeless := corev1.Pod{Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: "Unschedulable"}}}}
	crashing := corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
		{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}},
	}}}
	judge := func(endpoints int, pods ...corev1.Pod) finding { return judgePods(pods, endpoints, "ns", "app=server") }
	expectFinding(t, judge(2, ready, ready), passed, "2 ready")
	expectFinding(t, judge(1, ready, homeless), warned, "Unschedulable")
	expectFinding(t, judge(0, crashing), failed, "CrashLoopBackOff")
	expectFinding(t, judge(0, ready), failed, "no endpoint")
	expectFinding(t, judge(0), failed, "none")
}

func TestTheCertificateIsFoundByHostAndVerified(t *testing.T) {
	issue := func(host string) corev1.Secret {
		chain, _, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		return corev1.Secret{Data: map[string][]byte{corev1.TLSCertKey: chain}}
	}
	serving, former, unrelated := issue("server.ns.svc"), issue("server.ns.svc"), issue("other.ns.svc")
	roots, err := cert.NewPoolFromBytes(serving.Data[corev1.TLSCertKey])
	if err != nil {
		t.Fatal(err)
	}
	judge := func(days int, secrets ...corev1.Secret) finding {
		return judgeCertificates(secrets, roots, apiregistrationv1.ServiceReference{Namespace: "ns", Name: "server"}, time.Now().AddDate(0, 0, days))
	}
	expectFinding(t, judge(0, unrelated, former, serving), passed, "trusted")
	expectFinding(t, judge(0, former), failed, "does not vouch")
	expectFinding(t, judge(362, serving), warned, "expires")
	expectFinding(t, judge(400, serving), failed, "expired")
	expectFinding(t, judge(0, unrelated), skipped, "no Secret")
}
