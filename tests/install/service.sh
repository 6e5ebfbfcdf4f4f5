#!/usr/bin/env bash
# Takes the .deb through its life under systemd: install, run, upgrade, remove, purge.
# It changes the whole system, so tools/check-package runs it in a virtual machine that has no network card.
# Usage: service.sh PACKAGE.deb
set -euo pipefail
source "$(dirname "$0")/common.sh"
grep -qF "systemd.run=\"$0 " /proc/cmdline || fail "this machine was not booted for it; run tools/check-package"
package=$1
trap '[[ $? == 0 ]] || journalctl --no-pager --unit freshet' EXIT
main_pid() { systemctl show --value --property MainPID freshet; }

dpkg --install "$package"
if systemctl --quiet is-enabled freshet || systemctl --quiet is-active freshet; then fail "it started unasked"; fi
systemd-analyze verify --man=no freshet.service
systemd-analyze security --no-pager --threshold 25 freshet.service | tail -n 1

# A second host, with an ordinary user on it.
ip netns add other
ip link add lan type veth peer name lan netns other
ip address add 192.0.2.1/24 dev lan
ip -n other address add 192.0.2.2/24 dev lan
ip link set lan up
ip -n other link set lan up
ip -n other link set lo up
useradd --create-home user
chmod 755 /home/user
cd /home/user
other=(ip netns exec other setpriv --reuid user --regid user --init-groups --reset-env)
mkdir -p folder/inner
head -c 2M /dev/urandom >folder/inner/file
ln -s inner/file folder/link

systemctl enable --now freshet
[[ $(stat -c %U "/proc/$(main_pid)") == freshet ]] || fail "it runs as another user"

# Without their hints, links leave only multicast to find a peer.
"${other[@]}" freshet seed folder >seed.link &
eventually test -s seed.link
timeout 120 freshet add --wait "$(cut -d @ -f 1 seed.link)"
diff -r folder /srv/freshet/folder
link=$(freshet add folder/inner/file)
"${other[@]}" freshet fetch "${link%%@*}" -o copy
cmp copy folder/inner/file

# Another folder is writable only with the drop-in of docs/install.md. It is setgid, as a team's often is.
freshet remove "$(<seed.link)"
install -d -o freshet -g freshet -m 2775 /data
if timeout 60 freshet add --wait "$(<seed.link)" -o /data/folder; then fail "it wrote outside its folders"; fi
freshet remove "$(<seed.link)" 2>/dev/null || true
mkdir /etc/systemd/system/freshet.service.d
printf '[Service]\nReadWritePaths=/data\n' >/etc/systemd/system/freshet.service.d/override.conf
systemctl daemon-reload
systemctl restart freshet
timeout 120 freshet add --wait "$(<seed.link)" -o /data/folder
diff -r folder /data/folder

echo '# Edited.' >>/etc/freshet/daemon.toml
before=$(main_pid)
dpkg --install "$package"
[[ $(main_pid) != "$before" && $(main_pid) != 0 ]] || fail "an upgrade did not restart it"
grep -q Edited /etc/freshet/daemon.toml || fail "an upgrade lost the settings"
[[ $(freshet list) == *folder* ]] || fail "an upgrade lost the shares"

dpkg --remove freshet
if systemctl --quiet is-active freshet; then fail "it outlived its package"; fi
[[ -e /etc/freshet/daemon.toml && -e /var/lib/freshet/identity.pem ]] || fail "a removal took settings or state"

dpkg --purge freshet
for path in /etc/freshet /var/lib/freshet /etc/systemd/system/*.wants/freshet.service; do
  [[ ! -e $path && ! -L $path ]] || fail "a purge left $(find "$path")"
done
diff -r folder /srv/freshet/folder
echo "The service passed"
