# For OpenShift: service-ca owns the certificate, and the platform's Prometheus scrapes the server.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../base
components:
- ../components/openshift
- ../components/service-ca
