# Every replica reports the same state. The rules aggregate that away, so an alert fires once and outlives a rollout.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: cloud-ingress-apiserver
  namespace: openshift-cloud-ingress-operator
spec:
  groups:
  - name: cloud-ingress-apiserver
    rules:
    - alert: CloudIngressPrivateEndpointIsPublic
      expr: |
        max by (namespace, object, endpoint) (cloud_ingress_endpoint_public) == 1
        and max by (namespace, object, endpoint) (cloud_ingress_endpoint_wanted_public) == 0
      for: 5m
      labels:
        severity: critical
      annotations:
        summary: An endpoint that should be private is reachable from the internet.
        description: "{{ $labels.object }} asks for {{ $labels.endpoint }} to be private, and it is public. The object's status says why."
    - alert: CloudIngressAdminEndpointDown
      expr: |
        max by (namespace, object, endpoint) (cloud_ingress_endpoint_state{endpoint=~"admin/.+", state="Ready"}) == 0
        and max by (namespace, object, endpoint) (cloud_ingress_endpoint_wanted_public)
      for: 10m
      labels:
        severity: critical
      annotations:
        summary: The admin endpoint is not ready, so a private cluster may be out of reach.
        description: "{{ $labels.endpoint }} is not ready. The status of {{ $labels.object }} says why."
    - alert: CloudIngressChangeStuck
      expr: time() - min by (namespace, object, endpoint) (cloud_ingress_endpoint_dirty_timestamp_seconds) > 15 * 60
      labels:
        severity: warning
      annotations:
        summary: A change or its undo has not finished in 15 minutes.
        description: "{{ $labels.endpoint }} is still being changed for {{ $labels.object }}. The object's status and history say what is left."
    - alert: CloudIngressDegraded
      expr: max by (namespace, object) (cloud_ingress_object_degraded) == 1
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: The server cannot check or enforce an object.
        description: "{{ $labels.object }} is Degraded, so its reported exposure may be out of date. The condition's message names the cause."
    - alert: CloudIngressAPIServiceUnavailable
      expr: max by (name) (aggregator_unavailable_apiservice{name="v1alpha1.cloudingress.managed.openshift.io"}) == 1
      for: 5m
      labels:
        namespace: openshift-cloud-ingress-operator
        severity: critical
      annotations:
        summary: The cluster cannot reach cloud-ingress-apiserver.
        description: "Exposure cannot be changed, and no namespace finishes deleting. See the conditions of the APIService {{ $labels.name }}."
    - alert: CloudIngressStateUnknown
      expr: absent(cloud_ingress_state_readable == 1)
      for: 10m
      labels:
        namespace: openshift-cloud-ingress-operator
        severity: warning
      annotations:
        summary: No replica reports the cluster's exposure, so the alerts on it cannot fire.
        description: Prometheus cannot scrape the Service cloud-ingress-operator, or the replicas cannot read their storage.
