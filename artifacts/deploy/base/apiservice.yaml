# Whoever owns the serving certificate sets caBundle. A value here would undo that on every apply.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.cloudingress.managed.openshift.io
spec:
  group: cloudingress.managed.openshift.io
  version: v1alpha1
  groupPriorityMinimum: 1000
  versionPriority: 15
  service:
    name: cloud-ingress-apiserver
    namespace: openshift-cloud-ingress-operator
    port: 443
