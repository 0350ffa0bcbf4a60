# The server creates the APIService, and service-ca owns the certificate.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../../deploy/openshift
patches:
- target: {kind: Deployment, name: cloud-ingress-apiserver}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --register-apiservice}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --apiservice-annotations=service.beta.openshift.io/inject-cabundle=true}
# The server creates by server-side apply, which takes both verbs and, unlike a plain create, can be limited to a name.
- target: {kind: ClusterRole, name: cloud-ingress-apiserver}
  patch: |
    - op: add
      path: /rules/-
      value:
        apiGroups: [apiregistration.k8s.io]
        resources: [apiservices]
        resourceNames: [v1alpha1.cloudingress.managed.openshift.io]
        verbs: [create, patch]
- target: {kind: APIService}
  patch: '{$patch: delete, kind: any, metadata: {name: any}}'
