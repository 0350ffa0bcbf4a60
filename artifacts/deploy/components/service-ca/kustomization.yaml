# OpenShift's service-ca owns the certificate and the APIService's caBundle. List this after monitoring.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
- ../mounted-certificate
patches:
- target: {kind: Service, name: cloud-ingress-apiserver}
  patch: |
    kind: any
    metadata:
      name: any
      annotations:
        service.beta.openshift.io/serving-cert-secret-name: cloud-ingress-apiserver-tls
- target: {kind: APIService}
  patch: |
    kind: any
    metadata:
      name: any
      annotations:
        service.beta.openshift.io/inject-cabundle: "true"
# OpenShift puts this ConfigMap into every namespace.
- target: {kind: ServiceMonitor, name: cloud-ingress-apiserver}
  patch: |
    - op: replace
      path: /spec/endpoints/0/tlsConfig/ca
      value: {configMap: {name: openshift-service-ca.crt, key: service-ca.crt}}
