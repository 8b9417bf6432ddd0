version: 1
contexts:
  - match: "prod-*"
    production: true
    notifyCommand: [/usr/local/bin/page, oncall]
  - match: "audit"
    readonly: true
    logCommand: [ssh, "core@{node}", "{command}"]
mute:
  - rule: "node-*"
    object: "spot-*"
    context: "staging"
bell: false
