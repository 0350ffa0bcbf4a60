# OLM v1.
apiVersion: olm.operatorframework.io/v1
kind: ClusterCatalog
metadata:
  name: cloud-ingress
spec:
  source:
    type: Image
    image:
      ref: localhost/cloud-ingress-apiserver-catalog:latest
---
apiVersion: olm.operatorframework.io/v1
kind: ClusterExtension
metadata:
  name: cloud-ingress-apiserver
spec:
  namespace: openshift-cloud-ingress-operator
  # Yours to create. It must hold every right that the bundle grants, the verb "expose" included, so none is shipped.
  serviceAccount:
    name: cloud-ingress-installer
  source:
    sourceType: Catalog
    catalog:
      packageName: cloud-ingress-apiserver-self-registering
      channels: [stable]
