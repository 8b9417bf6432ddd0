version: "2"
run:
  relative-path-mode: gomod
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, lll, misspell, nolintlint, predeclared, unconvert, usestdlibvars, wastedassign]
  exclusions:
    # Errors from printing, and from closing what was only read.
    presets: [std-error-handling]
  settings:
    lll:
      line-length: 120
    depguard:
      rules:
        # Imports run one way: ui -> diagnose -> watch.
        watch:
          files: ["**/watch/**", "**/internal/source/**", "**/internal/play/**", "**/internal/terminal/**", "**/internal/words/**", "**/internal/crash/**",
            "**/internal/dump/**", "**/internal/pasted/**", "**/internal/unpack/**", "**/internal/journal/**", "**/internal/logline/**", "**/internal/messages/**", "**/internal/nodelog/**",
            "**/internal/machineapi/**", "**/internal/newfile/**", "**/internal/plain/**"]
          deny:
            - {pkg: kubevitals/diagnose, desc: watch knows nothing of rules}
            - {pkg: kubevitals/ui, desc: watch knows nothing of the screen}
        diagnose:
          files: ["**/diagnose/**", "**/internal/rollout/**", "**/internal/workload/**", "**/internal/budget/**"]
          deny:
            - {pkg: kubevitals/ui, desc: diagnose knows nothing of the screen}
        rules-are-pure:
          files: ["**/diagnose/*.go", "**/diagnose/placement/*.go", "**/diagnose/internal/**",
            "**/internal/rollout/**", "**/internal/workload/**", "**/internal/budget/**", "**/diagnose/drain/**",
            "**/diagnose/scheduler/**", "!$test"]
          deny:
            - {pkg: os, desc: rules do no I/O}
            - {pkg: net/http, desc: rules do no I/O}
            - {pkg: k8s.io/client-go, desc: only remedy talks to a cluster}
            - {pkg: kubevitals/watch/, desc: rules read snapshots and nothing else}
        screen:
          files: ["$all", "!**/ui/*.go", "!**/ui/internal/style/**", "!**/ui/internal/tty/**", "!**/ui/internal/widget/**"]
          deny:
            - {pkg: github.com/rivo/tview, desc: only the dashboard draws}
            - {pkg: github.com/gdamore/tcell, desc: only the dashboard draws}
        lab:
          files: ["!$test", "!**/watch/lab/**", "!**/internal/guest/**", "!**/internal/terminal/**"]
          deny:
            - {pkg: kubevitals/watch/lab, desc: the lab is for tests}
            - {pkg: kubevitals/internal/terminal, desc: the emulated terminal is for tests}
            - {pkg: kubevitals/internal/guest, desc: real nodes are for tests}
