# shellcheck shell=bash disable=SC2034 # The scripts that source this use its variables.
# Shared by the scripts: where things live, and how to install packages.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${ONNXINFER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/gst-onnxinfer}

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Prints the comment that opens the calling script, as its help.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

has_command() { command -v "$1" >/dev/null; }

has_apt() { has_command apt-get; }

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    has_command sudo || die "there is no sudo here; as root, run: $*"
    sudo "$@"
  fi
}

# An unrelated broken source must not stop us: a real lack fails whatever comes next.
update_package_lists() { as_root apt-get -qq update >&2 || true; }

# Installs those of the named Debian packages that are missing.
install_packages() {
  if ! has_apt; then
    say "There is no apt here, so install this system's equivalents of: $*"
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || has_command sudo ||
    die "there is no sudo here; as root, run: apt-get install --no-install-recommends ${missing[*]}"
  say "Installing ${missing[*]}"
  mkdir -p "$cache"
  # Scripts may run side by side, and apt waits for only one of its locks.
  {
    flock 9
    update_package_lists
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
      install --no-install-recommends "${missing[@]}" >/dev/null 9>&- ||
      die "cannot install ${missing[*]}"
  } 9>"$cache/apt.lock"
}

# Prints what any build needs: the Build-Depends of debian/control, without debhelper.
build_dependencies() {
  sed -n '/^ \(debhelper\|dh\)-/d; /^Build-Depends:/,/^[A-Z]/s/^ \([a-z][^ ,]*\).*/\1/p' \
    "$root/debian/control"
}

# Runs the Python that sees the distribution's modules, which the first on PATH may not.
system_python() {
  if has_apt; then /usr/bin/python3 "$@"; else python3 "$@"; fi
}

# Prints what ends the names of LLVM's packages: -19 where the archive has that version.
llvm_suffix() {
  if has_command clang-19 || [[ $(apt-cache madison clang-19 2>/dev/null) ]]; then echo -19; fi
}

# Prints the command for an LLVM tool, preferring the version that CI checks with.
llvm_tool() {
  if has_command "$1-19"; then echo "$1-19"; else echo "$1"; fi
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

# Unpacks the wheel NAME==VERSION into the cache, once, and prints its folder.
fetch_wheel() (
  local folder lock
  folder=$cache/${1/==/-}-$(uname -m)
  local work=$folder.work log=$folder.log
  mkdir -p "$cache"
  exec {lock}>"$folder.lock"
  flock "$lock"
  if [[ ! -d $folder ]]; then
    install_packages python3-venv
    rm -rf "$work" "$log"
    say "Fetching $1"
    logged "$log" system_python -m venv "$work/venv"
    logged "$log" "$work/venv/bin/python" -m pip install --no-deps --no-compile \
      --only-binary :all: --python-version 3.11 --target "$work/files" "$1"
    mv "$work/files" "$folder"
    rm -rf "$work"
  fi
  echo "$folder"
)
