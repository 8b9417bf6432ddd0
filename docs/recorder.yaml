# Records a cluster from inside it. Apply rights.yaml first, and set the image
# to one of your own that holds the kubevitals binary.
apiVersion: v1
kind: Namespace
metadata:
  name: kubevitals
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: recorder, namespace: kubevitals}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubevitals-recorder
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubevitals-read}
subjects:
- {kind: ServiceAccount, name: recorder, namespace: kubevitals}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: recorder, namespace: kubevitals}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: recorder, namespace: kubevitals}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: kubevitals}
  template:
    metadata:
      labels: {app: kubevitals}
    spec:
      serviceAccountName: recorder
      securityContext: {runAsNonRoot: true, runAsUser: 65534, fsGroup: 65534, seccompProfile: {type: RuntimeDefault}}
      containers:
      - name: recorder
        image: example.invalid/kubevitals
        # Given a folder, record continues in it after a restart.
        command: [kubevitals, record, /data, --max-size=1Gi, --metrics=:9747]
        env:
        - {name: XDG_STATE_HOME, value: /data/state}
        ports:
        - {name: metrics, containerPort: 9747}
        readinessProbe:
          httpGet: {path: /healthz, port: metrics}
        securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
        volumeMounts:
        - {name: data, mountPath: /data}
      volumes:
      - name: data
        persistentVolumeClaim: {claimName: recorder}
