# For plain Kubernetes. The server owns its certificate, and flags describe the cluster.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../base
- router-namespace.yaml
patches:
# Add the flags for your cloud in an overlay of your own; see docs/install.md.
- target: {kind: Deployment, name: cloud-ingress-apiserver}
  patch: |
    - {op: test, path: /spec/template/spec/containers/0/args/2, value: --openshift=true}
    - {op: replace, path: /spec/template/spec/containers/0/args/2, value: --openshift=false}
- target:
    group: rbac.authorization.k8s.io
    namespace: openshift-(kube-apiserver|ingress-operator|machine-api)
  patch: |
    $patch: delete
    kind: any
    metadata: {name: any}
