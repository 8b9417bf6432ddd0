# The kubelet's lines from which a rule takes figures. Each gives a fact of the kind that it names.
# A pattern runs only on a line that holds one of its cues. Its named groups fill the fact:
# subject, old, new, node, and duration or seconds.
version: 1
messages:
  - id: external-id
    in: measurement
    fact: new-external-id
    rank: 10
    cues: ['xternalID']
    match:
      - 'Previously (?:node )?"(?P<node>[^"]+)" had externalID "(?P<old>[^"]*)"; now it is "(?P<new>[^"]*)"'
    source: the kubelet's registration, before 1.11
    samples:
      - 'Previously "node-b" had externalID "node-b"; now it is "192.0.2.7"; will delete and recreate.'

  - id: old-node-stays
    in: measurement
    fact: delete-refused
    rank: 20
    cues: ['old node']
    match:
      - 'Unable to delete old node|error deleting old node'
    source: the kubelet's registration, before 1.11
    samples:
      - 'Unable to register node "n" with API server: error deleting old node: nodes "n" is forbidden'

  - id: node-ip
    in: measurement
    fact: invalid-ip
    rank: 30
    cues: ['IP: ']
    match:
      - '(?i)node IP: "(?P<subject>[^"]+)" not found in'
    source: the kubelet's status setters
    samples:
      - 'failed to validate nodeIP: node IP: "198.51.100.9" not found in the host''s network interfaces'

  - id: phase-transition
    in: measurement
    fact: blocked-phase
    rank: 40
    cues: ['illegal phase']
    match:
      - 'transition from (?P<old>\w+) to (?P<new>\w+)'
      - '(?:(?:pod="(?P<subject>[^"]+)"|originalStatusPhase="?(?P<old>\w+)"?|apiStatusPhase="?(?P<new>\w+)"?).*?)+$'
    source: the kubelet
    samples:
      - 'Pod attempted illegal phase transition from Failed to Succeeded: &{...}'
      - '"Pod attempted illegal phase transition" pod="ns/p" originalStatusPhase=Failed apiStatusPhase="Running"'

  - id: pleg-inactive
    in: measurement
    fact: sick-pleg
    rank: 50
    cues: ['PLEG is']
    match:
      - 'pleg was last seen active (?P<duration>\d[\d.hmsµ]*s) ago'
    source: the kubelet's PLEG
    samples:
      - '"Skipping pod synchronization" err="PLEG is not healthy: pleg was last seen active 7m2.5s ago'

  - id: slow-disk-usage
    in: measurement
    fact: slow-disk
    rank: 60
    cues: ['dirs took']
    match:
      - 'following dirs took (?P<duration>\d[\d.hmsµ]*s)'
    source: cAdvisor
    samples:
      - 'fs: disk usage and inodes count on following dirs took 12.5s: [/var/lib]'

  - id: slow-housekeeping
    in: measurement
    fact: slow-disk
    rank: 70
    cues: ['Housekeeping']
    match:
      - 'took longer than.*(?:actual="(?P<duration>\d[\d.hmsµ]*s)|seconds=(?P<seconds>[\d.]+))'
    source: the kubelet's sync loop
    samples:
      - '"Housekeeping took longer than expected" err="housekeeping took too long" expected="1s" actual="6.2s"'

  # The kubelet reads its Node for other ends too, through a client with a limit of its own. Those do not count.
  - id: throttling
    in: measurement
    fact: throttled
    rank: 80
    cues: ['hrottling']
    match:
      - '(?:request took|Waited for|delay=") ?(?P<duration>\d[\d.hmsµ]*s).*(?:/nodes/[^/\s?]+(?:/status|\?resourceVersion=0)|/kube-node-lease/leases/)'
    source: client-go's rate limiter
    samples:
      - 'Throttling request took 28s, request: GET:https://192.0.2.1/api/v1/nodes/n?resourceVersion=0'

  - id: waited-before-request
    in: measurement
    fact: throttled
    rank: 90
    cues: ['Waited before']
    match:
      - 'delay="(?P<duration>\d[\d.hmsµ]*s).*(?:/nodes/[^/\s?]+(?:/status|\?resourceVersion=0)|/kube-node-lease/leases/)'
    source: client-go's rate limiter
    samples:
      - '"Waited before sending request" delay="6s" verb="PATCH" URL="https://192.0.2.1/api/v1/nodes/n/status"'

  - id: certificate-expired
    in: measurement
    fact: bad-certificate
    rank: 100
    cues: ['has expired']
    match:
      - 'client certificate has expired|(?i:node status|update lease|ensure (?:node )?lease|node lease|register node).*x509: certificate has expired'
    source: the kubelet's certificate manager, and Go's TLS
    samples:
      - '"Failed to update lease" err="x509: certificate has expired or is not yet valid"'

  - id: lease-webhook
    in: measurement
    fact: lease-denied
    rank: 110
    cues: ['webhook']
    match:
      - '(?i:update lease|ensure (?:node )?lease|node lease).*webhook "(?P<subject>[^"]+)"'
    source: the kubelet's Lease controller
    samples:
      - '"Failed to update lease" err="admission webhook \"deny.example\" denied the request"'

  # In the singular, node "x" not found is only the kubelet's cache, which is empty at every start.
  - id: node-deleted
    in: measurement
    fact: node-missing
    rank: 120
    cues: ['getting node']
    match:
      - 'updating node status.*nodes "(?P<node>[^"]+)" not found'
    source: the kubelet's status loop
    samples:
      - '"Error updating node status, will retry" err="error getting node \"c\": nodes \"c\" not found"'

  # What follows a failed lookup in the line is about the name server, and not the API server.
  - id: server-lookup
    in: measurement
    fact: lost-connection
    rank: 130
    cues: ['lookup ']
    match:
      - '(?i:node status|update lease|ensure (?:node )?lease|node lease|register node).*dial tcp: (?P<subject>lookup [\w.-]+)'
    source: Go's resolver
    samples:
      - '"Failed to update lease" err="dial tcp: lookup api.example on [::1]:53: read udp: connection refused"'

  # Only the loss of a heartbeat counts. A probe's failed connection is the pod's affair.
  - id: heartbeat-connection
    in: measurement
    fact: lost-connection
    rank: 140
    cues: ['node status', 'update lease', 'lease exists', 'node lease', 'register node']
    match:
      - '(?i:node status|update lease|ensure (?:node )?lease|node lease|register node).*(?P<subject>use of closed network connection|connection refused|no route to host|i/o timeout|context deadline exceeded|Client.Timeout exceeded|TLS handshake timeout|client connection lost|no such host|network is unreachable)'
    source: Go's net, in the kubelet's heartbeats
    samples:
      - '"Failed to update lease" err="dial tcp 192.0.2.1:6443: connect: no route to host"'
