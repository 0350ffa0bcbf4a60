# A private NGINX router for Ingresses of the class "tools", on OpenShift or plain Kubernetes.
# One of NGINX's two operators must be installed.
apiVersion: cloudingress.managed.openshift.io/v1alpha1
kind: PublishingStrategy
metadata:
  name: nginx
  namespace: openshift-cloud-ingress-operator
spec:
  applicationIngress:
  - dnsName: "*.tools"
    controller: NGINX
    listening: internal
    allowedCIDRBlocks:
    - 10.0.0.0/8
