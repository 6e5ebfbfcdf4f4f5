#!/usr/bin/env bash
# Moves a file over loopback with the freshet that is on the PATH: by seed and fetch, then by two daemons.
set -euo pipefail
source "$(dirname "$0")/common.sh"
work=$(mktemp -d)
clean_up() {
  for job in $(jobs -p); do kill "$job" || true; done
  wait
  rm -rf "$work"
}
trap clean_up EXIT
cd "$work"
# No settings or state of whoever runs this.
unset "${!FRESHET_@}" "${!XDG_@}"
export HOME=$work XDG_CONFIG_DIRS=$work
local_only=(--listen 127.0.0.1:0 --no-discovery)
head -c 5M /dev/urandom >original

freshet seed original "${local_only[@]}" >seed.link &
eventually test -s seed.link
freshet fetch "$(<seed.link)" -o fetched --state-dir fetcher "${local_only[@]}"
cmp original fetched

for daemon in giver taker; do
  freshet daemon --state-dir $daemon "${local_only[@]}" &
  eventually freshet list --state-dir $daemon
done
link=$(freshet add original --state-dir giver)
timeout 60 freshet add "$link" -o added --wait --state-dir taker
cmp original added
echo "$(command -v freshet) seeds and fetches as $(id -un), alone and as a daemon"
