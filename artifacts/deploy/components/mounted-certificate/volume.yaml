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
        # No subPath: the kubelet would not deliver a renewal.
        volumeMounts:
        - name: serving-cert
          mountPath: /var/run/secrets/serving-cert
          readOnly: true
      volumes:
      - name: serving-cert
        secret:
          secretName: cloud-ingress-apiserver-tls
