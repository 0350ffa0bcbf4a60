# Routers and their certificates live here on every cluster. Deleting it takes them down.
apiVersion: v1
kind: Namespace
metadata:
  name: openshift-ingress
