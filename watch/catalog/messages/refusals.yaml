# The reasons for which admission turns a pod away. $ns stands for the pod's namespace.
version: 1
messages:
  - id: pod-security
    in: refusal
    rank: 10
    match: ['violates PodSecurity "([^"]+)"']
    means: the namespace's PodSecurity level $1 forbids them
    cure: If this DaemonSet is to have the host's resources, allow that in its namespace
    kubectl: [label, namespace, $ns, pod-security.kubernetes.io/enforce=privileged, --overwrite]
    source: the PodSecurity admission plugin
    samples: ['violates PodSecurity "baseline:latest": host namespaces (hostPID=true)']

  - id: no-security-policy
    in: refusal
    rank: 20
    match: ['against any (security context constraint|pod security policy)']
    means: no $1 allows them
    cure: Grant its service account one that does
    kubectl: [get, rolebindings, -n, $ns, -o, wide]
    source: OpenShift's SCC admission, and PodSecurityPolicy
    samples: ['unable to validate against any security context constraint: []']

  - id: quota-scope
    in: refusal
    rank: 30
    match: ['insufficient quota to match these scopes: (.*)']
    means: 'their priority class needs a quota in the namespace: $1'
    cure: Add a ResourceQuota with that scope, or use another priority class
    kubectl: [get, resourcequota, -n, $ns, -o, yaml]
    source: the ResourceQuota admission plugin
    samples: ['insufficient quota to match these scopes: [{PriorityClass In [system-node-critical]}]']

  - id: quota-exceeded
    in: refusal
    rank: 40
    match: ['exceeded quota: ([^,]+)']
    means: the quota $1 is used up
    cure: Raise the quota
    kubectl: [edit, resourcequota, $1, -n, $ns]
    source: the ResourceQuota admission plugin
    samples: ['exceeded quota: two-pods, requested: pods=1, used: pods=2, limited: pods=2']

  - id: quota-needs-requests
    in: refusal
    rank: 50
    match: ['failed quota: ([^:]+)']
    means: the quota $1 demands requests or limits that the template lacks
    cure: Add them to the template, or see the quota
    kubectl: [describe, resourcequota, $1, -n, $ns]
    source: the ResourceQuota admission plugin
    samples: ['failed quota: compute: must specify limits.cpu for: main']

  - id: no-service-account
    in: refusal
    rank: 60
    match: ['serviceaccounts? "([^"]+)" not found']
    means: the service account $1 does not exist
    cure: Create it
    kubectl: [create, serviceaccount, $1, -n, $ns]
    source: the ServiceAccount admission plugin
    samples: ['error looking up service account ns/agent: serviceaccount "agent" not found']

  - id: no-priority-class
    in: refusal
    rank: 70
    match: ['no PriorityClass with name (\S+)']
    means: the priority class $1 does not exist
    cure: Create it, or name one of these
    kubectl: [get, priorityclasses]
    source: the Priority admission plugin
    samples: ['no PriorityClass with name high was found']

  - id: webhook-down
    in: refusal
    rank: 80
    match: ['failed calling (?:admission )?webhook "([^"]+)"']
    means: the webhook $1 does not answer
    cure: Bring its backend up, or exempt this namespace from it
    kubectl: [get, 'validatingwebhookconfigurations,mutatingwebhookconfigurations']
    source: the API server's webhook dispatcher
    samples: ['Internal error occurred: failed calling webhook "policy.example.com": no endpoints']

  - id: webhook-denies
    in: refusal
    rank: 90
    match: ['admission webhook "([^"]+)" denied']
    means: the webhook $1 denies them
    cure: Meet its policy, or exempt this namespace from it
    kubectl: [get, 'validatingwebhookconfigurations,mutatingwebhookconfigurations']
    source: the API server's webhook dispatcher
    samples: ['admission webhook "policy.example.com" denied the request: no']

  - id: toleration-whitelist
    in: refusal
    rank: 100
    match: ['tolerations.*conflict with its (\w+) whitelist']
    means: their tolerations are not on the $1 whitelist
    cure: Add them, the automatic ones too, to the tolerationsWhitelist annotation
    kubectl: [edit, namespace, $ns]
    source: the PodTolerationRestriction admission plugin
    samples: ['pod tolerations conflict with its namespace whitelist']
