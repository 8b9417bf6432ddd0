version: 2
project_name: kubevitals
snapshot:
  version_template: "{{ .Env.VERSION }}"
changelog:
  disable: true
release:
  disable: true
builds:
  - targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    ldflags: ["-s -w -X kubevitals/ui/cli.release={{ .Version }}"]
    flags: [-trimpath]
archives:
  - format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - LICENSE
      - README.md
      - docs/*
      - {src: .extras/man/*, dst: man, strip_parent: true}
      - {src: .extras/completions/*, dst: completions, strip_parent: true}
checksum:
  name_template: checksums.txt
nfpms:
  - formats: [deb, rpm]
    maintainer: The kubevitals maintainers
    description: Says what is wrong with Kubernetes nodes and DaemonSets, why, and fixes it
    license: MIT
    section: admin
    contents:
      - {src: /usr/bin/kubevitals, dst: /usr/bin/kubectl-vitals, type: symlink}
      - {src: .extras/man/*, dst: /usr/share/man/man1/}
      - {src: .extras/completions/kubevitals.bash, dst: /usr/share/bash-completion/completions/kubevitals}
      - {src: .extras/completions/kubevitals.zsh, dst: /usr/share/zsh/vendor-completions/_kubevitals}
      - {src: .extras/completions/kubevitals.fish, dst: /usr/share/fish/vendor_completions.d/kubevitals.fish}
      - {src: LICENSE, dst: /usr/share/doc/kubevitals/copyright}
      - {src: docs/*, dst: /usr/share/doc/kubevitals/}
krews:
  - name: vitals
    skip_upload: true
    url_template: "{{ .Env.DOWNLOADS }}/{{ .ArtifactName }}"
    homepage: "{{ .Env.DOWNLOADS }}"
    short_description: Diagnose and fix nodes and DaemonSets
    description: A terminal dashboard that says what is wrong with nodes and DaemonSets, why, and fixes it on one key.
    repository: {owner: kubernetes-sigs, name: krew-index}
