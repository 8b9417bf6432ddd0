# What a kubelet says in its Node's Ready condition. It lists all its complaints there, so the lowest rank decides.
version: 1
messages:
  - id: ready-runtime-down
    in: ready
    layer: runtime
    rank: 10
    match: ['container runtime is down']
    means: the container runtime is down
    cure: &restart-runtime See whether the runtime answers, and restart it if not
    look: &list-pods sudo timeout 10 crictl pods
    confidence: certain
    atStart: true
    source: the kubelet's runtime state
    samples: ['container runtime is down']

  - id: ready-runtime-hangs
    in: ready
    layer: runtime
    rank: 20
    match: ['last seen active']
    means: the container runtime hangs (PLEG is not healthy)
    cure: *restart-runtime
    look: *list-pods
    source: the kubelet's PLEG
    samples: ['PLEG is not healthy: pleg was last seen active 7m2s ago; threshold is 3m0s']

  - id: kubelet-starting
    in: starting
    match:
      - 'yet to be successful'
      - 'may not have completed yet'
      - 'CSINode is not yet initialized'
      - 'initialize CSINode'
      - 'missing node capacity'
    source: the kubelet's PLEG, runtime state, CSI plugin and status setters
    samples:
      - 'PLEG is not healthy: pleg has yet to be successful'
      - 'container runtime status check may not have completed yet'
      - 'CSINode is not yet initialized'
      - 'failed to initialize CSINode: error updating CSINode annotation'
      - 'missing node capacity for resources: ephemeral-storage'
