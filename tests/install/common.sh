# shellcheck shell=bash
# What the scripts of this folder share.

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# eventually COMMAND... tries it for a minute.
eventually() {
  local deadline=$((SECONDS + 60))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || fail "$*"
    sleep 0.1
  done
}
