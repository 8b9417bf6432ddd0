version: 1
messages:
  - id: storage-agent-lost
    layer: sandbox
    match: ['acme-csi: lost session to array (\S+)']
    means: its storage agent {has|had} lost the array $1
    cure: Restart acme-csi on the node
    look: systemctl status acme-csi
    needs: 1m
    holds: 5m
    samples: ['acme-csi: lost session to array san-2']
