# Add this to k9s's plugins.yaml. Shift-V then opens kubevitals on the selected node or DaemonSet.
plugins:
  kubevitals-node:
    shortCut: Shift-V
    description: Vitals
    scopes: [nodes]
    command: kubevitals
    background: false
    args: [node/$NAME, --context, $CONTEXT]
  kubevitals-daemonset:
    shortCut: Shift-V
    description: Vitals
    scopes: [daemonsets]
    command: kubevitals
    background: false
    args: [daemonset/$NAMESPACE/$NAME, --context, $CONTEXT]
