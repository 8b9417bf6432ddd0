#!/usr/bin/env bash
# Builds the guests' kernel and disk. watch/lab/install.sh runs it, as root on Debian.
#
#   build.sh KUBELET DIRECTORY
set -euo pipefail
source=$(dirname "$(realpath "$0")")
kubelet=$1 out=$2

missing=()
for package in qemu-system-x86 mmdebstrap e2fsprogs iproute2 openssh-client; do
  [[ $(dpkg-query --show --showformat '${db:Status-Status}' $package 2>/dev/null) == installed ]] || missing+=("$package")
done
if ((${#missing[@]})); then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

mkdir -p "$out"
cd "$out"
recipe=$(cd "$source" && find build.sh root -type f | sort | xargs cat "$kubelet" | sha256sum)
[[ -f recipe && $(<recipe) == "$recipe" ]] && exit
echo "building the guests' disk"
rm -rf recipe disk root image

packages=(linux-image-cloud-amd64 systemd-sysv udev dbus kmod procps iproute2 iptables openssh-server busybox-static
  containerd runc containernetworking-plugins)
base=base-$(sha256sum <<<"${packages[*]}" | cut -c-12).tar
if [[ ! -f $base ]]; then
  rm -f base-*.tar
  mmdebstrap --quiet --variant=apt --include="${packages[*]}" bookworm unfinished.tar
  mv unfinished.tar "$base"
fi
mkdir root
tar -C root --exclude './dev/*' -xf "$base"
cp -r "$source/root/." root
install "$kubelet" root/usr/bin/kubelet
systemctl --quiet --root root enable kubelet systemd-networkd systemd-network-generator
systemctl --quiet --root root mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_reap.service
# Each guest makes its own identity, and takes its name from the kernel's command line.
rm -f root/etc/hostname
truncate --size 0 root/etc/machine-id root/etc/resolv.conf
mkdir -p root/var/log/journal

[[ -f key ]] || ssh-keygen -q -t ed25519 -N '' -C guest -f key
install -D -m 600 key.pub root/root/.ssh/authorized_keys

# The one container image, in the form that "docker save" writes.
mkdir -p image/files/{bin,tmp}
cp root/bin/busybox image/files/bin/busybox
chroot image/files /bin/busybox --install -s /bin
tar -C image/files -cf image/files.tar .
cat >image/config.json <<JSON
{"os": "linux", "architecture": "amd64", "config": {"Env": ["PATH=/bin"], "Cmd": ["sleep", "inf"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <image/files.tar | cut -c-64)"]}}
JSON
echo '[{"RepoTags": ["lab.test/busybox:1"], "Config": "config.json", "Layers": ["files.tar"]}]' >image/manifest.json
tar -C image -cf root/opt/image.tar manifest.json config.json files.tar

cp root/boot/vmlinuz-* kernel
cp root/boot/initrd.img-* initrd
# Few inodes, so that a pod can use them up in a minute.
mke2fs -q -t ext4 -N 32768 -d root disk 4G
rm -rf root image
echo "$recipe" >recipe
