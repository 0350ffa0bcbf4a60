# Makes the cluster's API and its default router reachable from its own network only.
apiVersion: cloudingress.managed.openshift.io/v1alpha1
kind: PublishingStrategy
metadata:
  name: publishingstrategy
  namespace: openshift-cloud-ingress-operator
spec:
  defaultAPIServerIngress:
    listening: internal
  applicationIngress:
  - default: true
    dnsName: "*.apps"
    listening: internal
