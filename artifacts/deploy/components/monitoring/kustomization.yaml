# Scraping and alerts, for prometheus-operator.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
labels:
- pairs:
    app.kubernetes.io/name: cloud-ingress-apiserver
resources:
- rbac.yaml
- servicemonitor.yaml
- prometheusrule.yaml
