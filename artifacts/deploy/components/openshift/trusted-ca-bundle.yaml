# OpenShift fills this in. The server reads it through the API before cloud calls, so it is not mounted.
apiVersion: v1
kind: ConfigMap
metadata:
  name: trusted-ca-bundle
  namespace: openshift-cloud-ingress-operator
  labels:
    config.openshift.io/inject-trusted-cabundle: "true"
