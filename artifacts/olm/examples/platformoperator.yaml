# A Technology Preview of OpenShift 4.12 to 4.15. It takes packages from the catalog named redhat-operators only.
apiVersion: platform.openshift.io/v1alpha1
kind: PlatformOperator
metadata:
  name: cloud-ingress-apiserver
spec:
  package:
    name: cloud-ingress-apiserver-self-registering
