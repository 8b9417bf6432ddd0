#!/usr/bin/env bash
# Installs the control planes that the tests start, from conda-forge, with micromamba.
#
#   install.sh           etcd, Kubernetes 1.9.8, 1.23.6 and 1.34.3, and on Debian its Prometheus and node-exporter
#   install.sh k9s       k9s as well, for the benchmark
#   install.sh guests    qemu, a disk with a real kubelet, and a registry of add-ons as well; needs root, on Debian
set -euo pipefail

command -v micromamba >/dev/null || {
  echo "install.sh needs micromamba: https://mamba.readthedocs.io" >&2
  exit 1
}
lab=${KUBEVITALS_LAB_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/kubevitals/lab}

# install DIRECTORY PROGRAM PACKAGE...
install() {
  local dir=$lab/$1 program=$2
  shift 2
  [[ -x $dir/bin/$program ]] && return
  echo "installing $*"
  micromamba create --yes --quiet --prefix "$dir" --override-channels --channel conda-forge "$@"
}

install etcd-3.4.16 etcd etcd=3.4.16
install 1.9.8 kubectl kubernetes=1.9.8
for version in 1.23.6 1.34.3; do
  install $version kubectl kubernetes-server=$version kubernetes-client=$version
done
# The packages are only unpacked, since installing them would start their services.
if [[ ! -x $lab/prometheus/bin/prometheus ]] && command -v apt-get >/dev/null; then
  echo "installing Debian's prometheus and prometheus-node-exporter"
  mkdir -p "$lab/prometheus/packages"
  (
    cd "$lab/prometheus"
    download() { (cd packages && apt-get download -qq prometheus prometheus-node-exporter); }
    download || { apt-get update -qq && download; }
    for package in packages/*.deb; do
      dpkg-deb --extract "$package" .
    done
    rm -r packages
    ln -sfn usr/bin bin
  )
fi
if [[ ${1:-} == k9s ]]; then
  install k9s-0.50.18 k9s k9s=0.50.18
fi
if [[ ${1:-} == guests ]]; then
  install coredns-1.8.4 coredns coredns=1.8.4
  "$(dirname "$0")/vm/build.sh" "$lab/1.34.3/bin" "$lab/coredns-1.8.4/bin/coredns" "$lab/guest"
fi
