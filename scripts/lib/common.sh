# shellcheck shell=bash
# Shared by the scripts: where things live, and how to install packages.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${ONNXINFER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/gst-onnxinfer}

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

has_apt() { command -v apt-get >/dev/null; }

# Installs those of the named Debian packages that are missing.
install_packages() {
  has_apt || return 0
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  # An unrelated broken source must not stop us: a real lack fails the install below.
  as_root apt-get -qq update || true
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
}

# Prints the command for an LLVM tool, preferring the version that CI checks with.
llvm_tool() {
  if command -v "$1-19" >/dev/null; then echo "$1-19"; else echo "$1"; fi
}

# Runs a command with its output in a log file, which is shown if it fails.
logged() {
  local log=$1
  shift
  "$@" >>"$log" 2>&1 || {
    tail -n 40 "$log" >&2
    die "'$1' failed; the whole log is in $log"
  }
}
