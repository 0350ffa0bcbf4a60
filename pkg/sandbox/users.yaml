# The rights of the sandbox's users, after those on a managed OpenShift cluster.
apiVersion: v1
kind: Namespace
metadata:
  name: openshift-cloud-ingress-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sandbox-cluster-admins
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
- {kind: User, name: hive}
- {kind: User, name: backplane-cluster-admin}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sandbox-dedicated-admins
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cloud-ingress-viewer}
subjects:
- {kind: Group, name: dedicated-admins}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sandbox-sre-responders
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cloud-ingress-responder}
subjects:
- {kind: Group, name: "system:serviceaccounts:openshift-backplane-srep"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sandbox-sre-readers
  namespace: openshift-cloud-ingress-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:aggregate-to-view"}
subjects:
- {kind: Group, name: "system:serviceaccounts:openshift-backplane-srep"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sandbox-elevate
rules:
- apiGroups: [""]
  resources: [users]
  resourceNames: [backplane-cluster-admin]
  verbs: [impersonate]
- apiGroups: [authentication.k8s.io]
  resources: [userextras/reason]
  verbs: [impersonate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sandbox-elevate
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sandbox-elevate}
subjects:
- {kind: Group, name: "system:serviceaccounts:openshift-backplane-srep"}
