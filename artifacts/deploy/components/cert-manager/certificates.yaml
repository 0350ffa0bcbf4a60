# A CA stands between the self-signed issuer and the certificate, so that a renewal leaves caBundle as it is.
# Otherwise the host would distrust each replica until the kubelet had delivered the new files.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: cloud-ingress-apiserver-root
  namespace: openshift-cloud-ingress-operator
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: cloud-ingress-apiserver-ca
  namespace: openshift-cloud-ingress-operator
spec:
  isCA: true
  commonName: cloud-ingress-apiserver-ca
  secretName: cloud-ingress-apiserver-ca
  duration: 87600h
  # With the same key, the old and the renewed CA vouch for the same certificates.
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: cloud-ingress-apiserver-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: cloud-ingress-apiserver-ca
  namespace: openshift-cloud-ingress-operator
spec:
  ca:
    secretName: cloud-ingress-apiserver-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: cloud-ingress-apiserver
  namespace: openshift-cloud-ingress-operator
spec:
  dnsNames:
  - cloud-ingress-apiserver.openshift-cloud-ingress-operator.svc
  secretName: cloud-ingress-apiserver-tls
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: cloud-ingress-apiserver-ca}
