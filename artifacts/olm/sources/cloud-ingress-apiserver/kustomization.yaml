# OLM owns the APIService and the certificate. It makes the API's Service, and mounts the certificate, itself.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../../deploy/base
components:
- ../../../deploy/components/openshift
patches:
- target: {kind: Deployment, name: cloud-ingress-apiserver}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --tls-cert-file=/apiserver.local.config/certificates/apiserver.crt}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --tls-private-key-file=/apiserver.local.config/certificates/apiserver.key}
- target: {kind: ServiceMonitor, name: cloud-ingress-apiserver}
  patch: |
    - op: replace
      path: /spec/endpoints/0/tlsConfig
      value:
        serverName: cloud-ingress-apiserver-service.openshift-cloud-ingress-operator.svc
        ca: {secret: {name: cloud-ingress-apiserver-service-cert, key: olmCAKey}}
- target: {group: rbac.authorization.k8s.io, name: cloud-ingress-apiserver:self-signed}
  patch: '{$patch: delete, kind: any, metadata: {name: any}}'
- target: {kind: Service, name: cloud-ingress-apiserver}
  patch: '{$patch: delete, kind: any, metadata: {name: any}}'
