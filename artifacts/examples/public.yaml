# Makes the cluster's API and its default router reachable from the internet.
apiVersion: cloudingress.managed.openshift.io/v1alpha1
kind: PublishingStrategy
metadata:
  name: publishingstrategy
  namespace: openshift-cloud-ingress-operator
spec:
  defaultAPIServerIngress:
    listening: external
  applicationIngress:
  - default: true
    dnsName: "*.apps"
    listening: external
