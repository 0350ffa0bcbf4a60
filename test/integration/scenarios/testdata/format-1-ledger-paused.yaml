# A ledger in format 1 with its optional fields: a paused object's pending work, an edit, and a removed router's list. Never edit it.
apiVersion: storage.cloudingress.managed.openshift.io/v1
dirty:
  ingress/default:
    author: admin
    owner:
      name: publishingstrategy
      namespace: openshift-cloud-ingress-operator
      resource: publishingstrategies
    progress: Reached
    since: "2000-01-01T00:05:23Z"
    unclaimed: '{"intent":"published","controller":"OpenShift","domain":"apps.demo.example.com","scope":"internal","type":"Classic","certificate":"not-yet","keeps":{"type":true,"selector":true}}'
edits:
- before: '{"intent":"published","controller":"OpenShift","domain":"apps.demo.example.com","scope":"external","type":"Classic","keeps":{"type":true,"certificate":true,"selector":true}}'
  byHand: true
  endpoint: ingress/default
  owner:
    name: publishingstrategy
    namespace: openshift-cloud-ingress-operator
    resource: publishingstrategies
format: 1
kind: Ledger
memory:
  ingress/default: '{"cloud":{"healthy":"internal-a0000006800004000800000000000000-1000000141.us-east-1.elb.amazonaws.com","live":"internal-a0000006800004000800000000000000-1000000141.us-east-1.elb.amazonaws.com
    e3b0c44298fc1c14"},"others":{"keptSelector":true}}'
  ingress/shop: '{"others":{"removed":{"ranges":["192.0.2.0/24"]}}}'
metadata:
  name: cluster
