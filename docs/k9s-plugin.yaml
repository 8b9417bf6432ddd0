# Add this to k9s's plugins.yaml. Shift-V then opens kubevitals on the selected node or DaemonSet,
# in the same kubeconfig and context.
plugins:
  kubevitals-node:
    shortCut: Shift-V
    override: true
    description: Vitals
    scopes: [nodes]
    command: env
    background: false
    args: [KUBECONFIG=$KUBECONFIG, kubevitals, node/$NAME, --context, $CONTEXT]
  kubevitals-daemonset:
    shortCut: Shift-V
    override: true
    description: Vitals
    scopes: [daemonsets]
    command: env
    background: false
    args: [KUBECONFIG=$KUBECONFIG, kubevitals, daemonset/$NAMESPACE/$NAME, --context, $CONTEXT]
