apiVersion: storage.cloudingress.managed.openshift.io/v1
kind: StoredObject
metadata:
  name: apischemes.openshift-cloud-ingress-operator.sample
  labels:
    hive.openshift.io/managed: "true"
    storage.cloudingress.managed.openshift.io/namespace: openshift-cloud-ingress-operator
    storage.cloudingress.managed.openshift.io/resource: apischemes
  annotations:
    storage.cloudingress.managed.openshift.io/name: sample
format: 1
payload: |-
  {
    "kind": "APIScheme",
    "apiVersion": "cloudingress.managed.openshift.io/v1alpha1",
    "metadata": {
      "name": "sample",
      "namespace": "openshift-cloud-ingress-operator",
      "uid": "0b6f7c1e-52a9-4c3d-8e47-91d2a6f3b8c5",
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
      "managementAPIServerIngress": {
        "enabled": true,
        "dnsName": "rh-api",
        "allowedCIDRBlocks": [
          "192.0.2.0/24"
        ]
      },
      "temporaryAccess": [
        {
          "cidr": "198.51.100.7",
          "expires": "2026-03-01T10:00:00Z",
          "reason": "on call"
        }
      ]
    },
    "status": {
      "observedGeneration": 3,
      "endpoints": [
        {
          "name": "admin/rh-api",
          "host": "rh-api.example.com",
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
      "state": "Error",
      "cloudLoadBalancerDNSName": "lb.example.com",
      "conditions": [
        {
          "type": "Ready",
          "status": "False",
          "observedGeneration": 3,
          "lastTransitionTime": "2026-03-01T10:00:00Z",
          "reason": "Pending",
          "message": "waiting for the load balancer",
          "lastProbeTime": "2026-03-01T10:00:00Z",
          "allowedCIDRBlocks": [
            "192.0.2.0/24"
          ]
        }
      ]
    }
  }
