# Apply this on the Hive cluster. It keeps the matching clusters private, with an admin endpoint.
apiVersion: hive.openshift.io/v1
kind: SelectorSyncSet
metadata:
  name: cloud-ingress-private
spec:
  clusterDeploymentSelector:
    matchLabels:
      example.com/exposure: private
  # With Sync, a cluster that stops matching would be asked to delete its admin endpoint.
  resourceApplyMode: Upsert
  applyBehavior: Apply
  resources:
  # First, because the API does not close while an enabled admin endpoint is not working. Hive retries until it is.
  - apiVersion: cloudingress.managed.openshift.io/v1alpha1
    kind: APIScheme
    metadata:
      name: rh-api
      namespace: openshift-cloud-ingress-operator
    spec:
      # Leave temporaryAccess and the annotations hold and allow-lockout out. They are for people.
      managementAPIServerIngress:
        enabled: true
        dnsName: rh-api
        # Hive's own addresses must be among these.
        allowedCIDRBlocks:
        - 192.0.2.0/24
  - apiVersion: cloudingress.managed.openshift.io/v1alpha1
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
