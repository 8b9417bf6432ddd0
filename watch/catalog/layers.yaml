# What a row of each layer shows and can cause, and how bad it is, unless the row says otherwise.
machine: {severity: critical, causes: [machine-fault, tasks-hang, device-lost]}
memory: {severity: warning, causes: [machine-fault, memory-pressure]}
hang: {severity: warning, shows: [tasks-hang], causes: [machine-fault]}
setup: {severity: critical, shows: [errors], causes: [outage, runtime-fails]}
control-plane: {severity: critical, causes: [outage, calls-fail, stall, exits]}
login: {severity: critical, shows: [calls-fail], causes: [outage, calls-fail]}
resource: {severity: critical, shows: [runtime-fails], causes: [machine-fault]}
runtime: {severity: critical, shows: [runtime-fails], causes: [outage, exits, pods-failing]}
pressure: {severity: warning, causes: [errors]}
network: {severity: critical, shows: [starting], causes: [errors]}
sandbox: {severity: critical, causes: [errors, pods-failing]}
consequence: {severity: warning, confidence: possible, shows: [errors], causes: [errors]}
workload: {severity: info}
harmless: {severity: info}
