# Serves the certificate that another party keeps in a Secret, and takes away the server's rights to keep its own.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target: {kind: Deployment, name: cloud-ingress-apiserver}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --tls-cert-file=/var/run/secrets/serving-cert/tls.crt}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --tls-private-key-file=/var/run/secrets/serving-cert/tls.key}
- path: volume.yaml
- target:
    group: rbac.authorization.k8s.io
    name: cloud-ingress-apiserver:self-signed
  patch: |
    $patch: delete
    kind: any
    metadata: {name: any}
