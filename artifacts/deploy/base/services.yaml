apiVersion: v1
kind: Service
metadata:
  name: cloud-ingress-apiserver
  namespace: openshift-cloud-ingress-operator
spec:
  selector:
    app.kubernetes.io/name: cloud-ingress-apiserver
  ports:
  - name: https
    port: 443
    targetPort: https
---
# Fleet alerts expect a scraped Service with the name of the operator that this server replaces.
apiVersion: v1
kind: Service
metadata:
  name: cloud-ingress-operator
  namespace: openshift-cloud-ingress-operator
  labels:
    app.kubernetes.io/component: metrics
spec:
  selector:
    app.kubernetes.io/name: cloud-ingress-apiserver
  ports:
  - name: metrics
    port: 8443
    targetPort: https
