version: 1
contexts:
  - match: "prod-*"
    production: true
  - match: "*:cluster/audit"
    readonly: true
mute:
  - rule: clock-skew
  - rule: "node-*"
    object: "spot-*"
    context: "staging"
