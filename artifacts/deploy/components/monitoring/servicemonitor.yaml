apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: cloud-ingress-apiserver
  namespace: openshift-cloud-ingress-operator
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: cloud-ingress-apiserver
      app.kubernetes.io/component: metrics
  endpoints:
  - port: metrics
    scheme: https
    interval: 30s
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    tlsConfig:
      # A replica has one certificate, which names the API's Service.
      serverName: cloud-ingress-apiserver.openshift-cloud-ingress-operator.svc
      ca:
        secret: {name: cloud-ingress-apiserver-self-signed, key: ca.crt}
    relabelings:
    # prometheus-operator's label for the port's name would turn ours into exported_endpoint.
    - {action: labeldrop, regex: endpoint}
    metricRelabelings:
    # The library's apiserver_* series would be counted into the host's own availability alerts.
    - {action: keep, sourceLabels: [__name__], regex: (cloud_ingress|process|go)_.*}
