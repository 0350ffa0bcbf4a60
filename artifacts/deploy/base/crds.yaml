# The server's private storage. Unknown fields are kept, so that what a newer release wrote survives a rollback.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: storedobjects.storage.cloudingress.managed.openshift.io
spec:
  group: storage.cloudingress.managed.openshift.io
  scope: Cluster
  names:
    kind: StoredObject
    listKind: StoredObjectList
    plural: storedobjects
    singular: storedobject
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: Holds one PublishingStrategy or APIScheme. Only cloud-ingress-apiserver may write it.
          type: object
          x-kubernetes-preserve-unknown-fields: true
          properties:
            format:
              description: The version of the layout. A server never overwrites a format newer than its own.
              type: integer
              format: int32
            payload:
              description: The public object as JSON. It is absent while the name is only reserved.
              type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ledgers.storage.cloudingress.managed.openshift.io
spec:
  group: storage.cloudingress.managed.openshift.io
  scope: Cluster
  names:
    kind: Ledger
    listKind: LedgerList
    plural: ledgers
    singular: ledger
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: Holds the facts that must outlive a process or an object. Only cloud-ingress-apiserver may write it.
          type: object
          x-kubernetes-preserve-unknown-fields: true
          properties:
            format:
              description: The version of the layout. A server never overwrites a format newer than its own.
              type: integer
              format: int32
