# Keeps rh-api.<domain> open to the listed addresses, whether the API is public or private.
apiVersion: cloudingress.managed.openshift.io/v1alpha1
kind: APIScheme
metadata:
  name: rh-api
  namespace: openshift-cloud-ingress-operator
spec:
  managementAPIServerIngress:
    enabled: true
    dnsName: rh-api
    allowedCIDRBlocks:
    - 192.0.2.0/24
