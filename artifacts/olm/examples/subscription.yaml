# OLM v0, with the bundle whose APIService and certificate OLM owns.
apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata:
  name: cloud-ingress
  namespace: openshift-cloud-ingress-operator
spec:
  sourceType: grpc
  image: localhost/cloud-ingress-apiserver-catalog:latest
---
# Keep this name and namespace. On managed clusters, customers' admins inherit the roles of any other OperatorGroup.
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata:
  name: cloud-ingress-operator
  namespace: openshift-cloud-ingress-operator
spec:
  targetNamespaces: [openshift-cloud-ingress-operator]
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  name: cloud-ingress-apiserver
  namespace: openshift-cloud-ingress-operator
spec:
  name: cloud-ingress-apiserver
  channel: stable
  source: cloud-ingress
  sourceNamespace: openshift-cloud-ingress-operator
