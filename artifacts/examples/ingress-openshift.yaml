# A private default router, and a second, public one for the Routes that are labelled for it.
# The second is Ready once the Secret openshift-ingress/shop-tls exists.
apiVersion: cloudingress.managed.openshift.io/v1alpha1
kind: PublishingStrategy
metadata:
  name: publishingstrategy
  namespace: openshift-cloud-ingress-operator
spec:
  applicationIngress:
  - default: true
    dnsName: "*.apps"
    listening: internal
  - dnsName: "*.shop"
    listening: external
    type: NLB
    certificate:
      name: shop-tls
    routeSelector:
      matchExpressions:
      - key: audience
        operator: In
        values: [customers, partners]
    allowedCIDRBlocks:
    - 198.51.100.0/24
