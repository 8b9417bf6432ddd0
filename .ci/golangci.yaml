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
        # Imports run one way: from ui to diagnose to watch.
        watch: {files: ["**/watch/**"], deny: [{pkg: kubevitals/diagnose}, {pkg: kubevitals/ui}]}
        diagnose: {files: ["**/diagnose/**"], deny: [{pkg: kubevitals/ui}]}
        rules-are-pure:
          files: ["**/diagnose/**", "!**/diagnose/apply/**", "!**/diagnose/ruletest/**", "!$test"]
          deny:
            - {pkg: os, desc: rules do no I/O}
            - {pkg: net/http, desc: rules do no I/O}
            - {pkg: k8s.io/client-go, desc: only apply talks to a cluster}
            - {pkg: kubevitals/watch/cluster, desc: rules read snapshots and nothing else}
        screen:
          files: ["$all", "!**/ui/*.go", "!**/ui/term/**", "!**/ui/widget/**"]
          deny:
            - {pkg: github.com/rivo/tview, desc: only the dashboard draws}
            - {pkg: github.com/gdamore/tcell, desc: only the dashboard draws}
        pages-do-no-io:
          files: ["**/ui/page/**", "**/ui/pane/**", "!$test"]
          deny:
            - {pkg: os, desc: the session fetches what a page shows}
            - {pkg: net/http, desc: the session fetches what a page shows}
            - {pkg: k8s.io/client-go, desc: the session fetches what a page shows}
        guarded-goroutines:
          files: ["!$test", "!**/watch/process/**", "!**/watch/lab/**"]
          deny:
            - {pkg: golang.org/x/sync/errgroup, desc: process.Group gives the terminal back before a crash}
        lab:
          files: ["!$test", "!**/watch/lab/**"]
          deny:
            - {pkg: kubevitals/watch/lab, desc: the lab is for tests}
