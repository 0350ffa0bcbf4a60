# There is no `namespace:` here on purpose: it would pull the Roles for other namespaces into ours.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
- pairs:
    app.kubernetes.io/name: cloud-ingress-apiserver
resources:
- namespace.yaml
- crds.yaml
- rbac-server.yaml
- rbac-self-signed.yaml
- rbac-endpoints.yaml
- rbac-users.yaml
- deployment.yaml
- services.yaml
- apiservice.yaml
