# The least rights for kubevitals. docs/rights.md explains them.
# This one is optional. Beware: get on nodes/proxy also permits exec in any container.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubevitals-inspect
rules:
- apiGroups: [""]
  resources: [nodes/proxy, pods/log]
  verbs: [get]
- nonResourceURLs: [/metrics]
  verbs: [get]
---
# This one is optional. Bind it with a RoleBinding in Prometheus's namespace, since it can GET any Service or pod there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubevitals-metrics
rules:
- apiGroups: [""]
  resources: [services]
  verbs: [list]
- apiGroups: [""]
  resources: [services/proxy, pods/proxy]
  verbs: [get]
---
# This one is optional, and only for examine --pod and shell --pod. Beware: a privileged pod is root on its node.
# The last two rules also give examine --ssh the addresses that it tries.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubevitals-examine
rules:
- apiGroups: [batch]
  resources: [jobs]
  verbs: [create, get, delete]
- apiGroups: [""]
  resources: [pods/attach]
  verbs: [create, get]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [""]
  resources: [services]
  verbs: [get]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [get]
---
# Bind this together with kubevitals-read.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubevitals-fix
rules:
- apiGroups: [""]
  resources: [nodes]
  verbs: [patch, delete, create]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [patch]
- apiGroups: [""]
  resources: [pods]
  verbs: [delete]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: [apps]
  resources: [daemonsets]
  verbs: [patch]
# For a drain that scales a Deployment up by one. Leave these out, and it does not offer that.
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get, patch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get]
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubevitals-read
rules:
- apiGroups: [""]
  resources: [nodes, pods, namespaces, events]
  verbs: [get, list, watch]
- apiGroups: [apps]
  resources: [daemonsets]
  verbs: [get, list, watch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch]
- apiGroups: [certificates.k8s.io]
  resources: [certificatesigningrequests]
  verbs: [list, watch]
- apiGroups: [config.openshift.io]
  resources: [nodes, schedulers]
  verbs: [get]
# For a drain: where a pod's volumes can be attached, what its controller would create, and whether a workload was scaled down meanwhile.
- apiGroups: [""]
  resources: [persistentvolumeclaims, persistentvolumes]
  verbs: [get]
- apiGroups: [""]
  resources: [persistentvolumes]
  verbs: [list]
- apiGroups: [storage.k8s.io]
  resources: [csinodes]
  verbs: [list]
- apiGroups: [apps]
  resources: [replicasets, statefulsets, deployments/scale, replicasets/scale, statefulsets/scale]
  verbs: [get]
# For the use of a node's pods, where nodes/proxy is not granted.
- apiGroups: [metrics.k8s.io]
  resources: [nodes, pods]
  verbs: [get]
# For can-apply.
- apiGroups: [""]
  resources: [resourcequotas]
  verbs: [list]
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [get]
# Each of those below only adds evidence.
# The rest is generated: go test ./ui/cli -run Manual -update
- apiGroups: [""]
  resources: [configmaps]
  verbs: [list, watch]
  resourceNames: [cluster-autoscaler-status]
- apiGroups: ["policy"]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
- apiGroups: ["coordination.k8s.io"]
  resources: [leases]
  verbs: [list, watch]
  resourceNames: [kube-controller-manager]
- apiGroups: ["machineconfiguration.openshift.io"]
  resources: [machineconfigpools]
  verbs: [list, watch]
- apiGroups: ["cluster.x-k8s.io"]
  resources: [machines]
  verbs: [list, watch]
- apiGroups: ["karpenter.sh"]
  resources: [nodeclaims]
  verbs: [list, watch]
- apiGroups: ["machine.openshift.io"]
  resources: [machines]
  verbs: [list, watch]
- apiGroups: ["apps"]
  resources: [controllerrevisions]
  verbs: [list, watch]
- apiGroups: ["coordination.k8s.io"]
  resources: [leases]
  verbs: [list, watch]
  resourceNames: [kube-scheduler]
