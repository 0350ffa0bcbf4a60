# cert-manager owns the certificate and the APIService's caBundle. List this after monitoring.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
labels:
- pairs:
    app.kubernetes.io/name: cloud-ingress-apiserver
resources:
- certificates.yaml
components:
- ../mounted-certificate
patches:
- target: {kind: APIService}
  patch: |
    kind: any
    metadata:
      name: any
      annotations:
        cert-manager.io/inject-ca-from: openshift-cloud-ingress-operator/cloud-ingress-apiserver
- target: {kind: ServiceMonitor, name: cloud-ingress-apiserver}
  patch: |
    - {op: replace, path: /spec/endpoints/0/tlsConfig/ca/secret/name, value: cloud-ingress-apiserver-tls}
