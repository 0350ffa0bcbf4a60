apiVersion: storage.cloudingress.managed.openshift.io/v1
kind: StoredObject
metadata:
  name: publishingstrategies.openshift-cloud-ingress-operator.sample
  labels:
    hive.openshift.io/managed: "true"
    storage.cloudingress.managed.openshift.io/namespace: openshift-cloud-ingress-operator
    storage.cloudingress.managed.openshift.io/resource: publishingstrategies
  annotations:
    storage.cloudingress.managed.openshift.io/name: sample
format: 1
payload: |-
  {
    "kind": "PublishingStrategy",
    "apiVersion": "cloudingress.managed.openshift.io/v1alpha1",
    "metadata": {
      "name": "sample",
      "namespace": "openshift-cloud-ingress-operator",
      "uid": "c94d1e08-7b35-4f62-a0d9-6e2b8f41a7d3",
      "generation": 3,
      "creationTimestamp": "2026-03-01T10:00:00Z",
      "labels": {
        "hive.openshift.io/managed": "true"
      },
      "annotations": {
        "cloudingress.managed.openshift.io/hold": "incident"
      },
      "ownerReferences": [
        {
          "apiVersion": "v1",
          "kind": "ConfigMap",
          "name": "owner",
          "uid": "5f0c2a71-8d43-4b6e-9a10-3c7e5d9b2f04"
        }
      ],
      "finalizers": [
        "example.com/keep"
      ],
      "managedFields": [
        {
          "manager": "kubectl",
          "operation": "Apply",
          "apiVersion": "cloudingress.managed.openshift.io/v1alpha1",
          "time": "2026-03-01T10:00:00Z",
          "fieldsType": "FieldsV1",
          "fieldsV1": {
            "f:spec": {}
          }
        }
      ]
    },
    "spec": {
      "defaultAPIServerIngress": {
        "listening": "internal"
      },
      "applicationIngress": [
        {
          "listening": "external",
          "default": true,
          "dnsName": "apps.example.com",
          "certificate": {
            "name": "apps",
            "namespace": "openshift-ingress"
          },
          "routeSelector": {
            "matchLabels": {
              "tier": "web"
            },
            "matchExpressions": [
              {
                "key": "zone",
                "operator": "In",
                "values": [
                  "a"
                ]
              }
            ]
          },
          "type": "NLB",
          "allowedCIDRBlocks": [
            "192.0.2.0/24"
          ],
          "controller": "OpenShift"
        },
        {
          "default": false,
          "dnsName": "*.apps2",
          "certificate": {
            "secretRef": {
              "name": "apps2",
              "namespace": "openshift-ingress"
            }
          },
          "routeSelector": {
            "matchLabels": {},
            "matchExpressions": [],
            "labelSelector": {}
          },
          "allowedCIDRBlocks": []
        }
      ]
    },
    "status": {
      "observedGeneration": 3,
      "endpoints": [
        {
          "name": "ingress/default",
          "host": "apps.example.com",
          "wantedScope": "external",
          "scope": "external",
          "address": "lb.example.com",
          "allowedCIDRBlocks": [
            "192.0.2.0/24"
          ],
          "state": "Pending",
          "message": "waiting for the load balancer"
        }
      ],
      "hold": {
        "reason": "incident",
        "user": "sre",
        "since": "2026-03-01T10:00:00Z"
      },
      "conditions": [
        {
          "type": "Ready",
          "status": "False",
          "observedGeneration": 3,
          "lastTransitionTime": "2026-03-01T10:00:00Z",
          "reason": "Pending",
          "message": "waiting for the load balancer"
        }
      ]
    }
  }
