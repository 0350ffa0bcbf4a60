# With AWS STS or GCP Workload Identity, the credentials Secret names this token's path.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cloud-ingress-apiserver
  namespace: openshift-cloud-ingress-operator
spec:
  template:
    spec:
      containers:
      - name: apiserver
        volumeMounts:
        - name: cloud-token
          mountPath: /var/run/secrets/openshift/serviceaccount
          readOnly: true
      volumes:
      - name: cloud-token
        projected:
          sources:
          - serviceAccountToken: {path: token, audience: openshift, expirationSeconds: 3600}
