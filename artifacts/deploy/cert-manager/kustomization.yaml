# The base, with cert-manager as the owner of the certificate.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../base
components:
- ../components/cert-manager
