apiVersion: v1
kind: Namespace
metadata:
  name: openshift-cloud-ingress-operator
  labels:
    openshift.io/cluster-monitoring: "true"
    pod-security.kubernetes.io/warn: restricted
