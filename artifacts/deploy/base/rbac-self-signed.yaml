# What the server needs in order to own its serving certificate. With another owner, all of this is left out.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cloud-ingress-apiserver:self-signed
rules:
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  resourceNames: [v1alpha1.cloudingress.managed.openshift.io]
  verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cloud-ingress-apiserver:self-signed
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cloud-ingress-apiserver:self-signed
subjects:
- kind: ServiceAccount
  name: cloud-ingress-apiserver
  namespace: openshift-cloud-ingress-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cloud-ingress-apiserver:self-signed
  namespace: openshift-cloud-ingress-operator
rules:
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [cloud-ingress-apiserver-self-signed]
  verbs: [get, update]
# RBAC cannot limit a create to one name.
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cloud-ingress-apiserver:self-signed
  namespace: openshift-cloud-ingress-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: cloud-ingress-apiserver:self-signed
subjects:
- kind: ServiceAccount
  name: cloud-ingress-apiserver
  namespace: openshift-cloud-ingress-operator
