apiVersion: v1
kind: Node
metadata:
  name: web-1
  creationTimestamp: "2026-03-01T06:00:00Z"
  managedFields:
  - manager: kubectl
    operation: Update
    time: "2026-03-01T07:00:00Z"
    fieldsType: FieldsV1
    fieldsV1: {"f:spec": {"f:unschedulable": {}}}
spec:
  unschedulable: true
status:
  conditions:
  - type: Ready
    status: "False"
    lastTransitionTime: "2026-03-01T06:30:00Z"
    lastHeartbeatTime: "2026-03-01T10:00:00Z"
