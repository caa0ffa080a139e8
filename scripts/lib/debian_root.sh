# shellcheck shell=bash disable=SC2154 # The calling script sets what is listed below.
# A Debian root in the cache. Source common.sh and debian.sh first, and set:
#
#   release                 12 or 13
#   system                  its folder
#   installed               packages to install
#   unpacked, wanted_files  packages from which only the files that match are taken, if any
#   mounts                  for each folder to share: ro or rw, its path outside, its path inside
#   skip REASON             a function that ends the script where there can be no root

privileged() {
  if ((EUID == 0)); then "$@"; else sudo --non-interactive "$@"; fi
}

suite_of() {
  case $1 in
  12) echo bookworm ;;
  13) echo trixie ;;
  *) die "'$1' is not a release of Debian that is known here; name 12 or 13" ;;
  esac
}

# Uses make_root's variables.
add_wanted_files() (
  local work=$system.work package
  rm -rf "$work"
  mkdir -p "$work/files"
  cd "$work" || exit
  logged "$log" start_private_apt "$work/apt" "$mirror" "$suite" deb
  logged "$log" private_apt download "${unpacked[@]}"
  for package in ./*.deb; do dpkg-deb --extract "$package" files; done
  tar -C files -cf files.tar .
  privileged tar -C "$system" -xf files.tar --wildcards "${wanted_files[@]}"
  rm -rf "$work"
)

remove_root() { privileged rm -rf --one-file-system "$system" "$system.log"; }

make_root() {
  local mirror log=$system.log suite
  suite=$(suite_of "$release")
  # A new container has no package lists, and so names no mirror.
  [[ $(debian_mirror) ]] || ! has_apt || update_package_lists
  mirror=$(debian_mirror)
  [[ $mirror ]] || skip "apt lists no Debian mirror to make the root from"
  install_packages mmdebstrap
  say "Making a Debian $release root (about a minute)"
  remove_root
  logged "$log" privileged unshare --mount mmdebstrap --variant=essential \
    --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/'{doc,man,locale}'/*' \
    --dpkgopt='path-include=/usr/share/doc/*/copyright' \
    --include="${installed[*]}" "$suite" "$system" "deb $mirror $suite main"
  [[ ! ${unpacked[*]:-} ]] || add_wanted_files
  recipe | privileged tee "$system/recipe" >/dev/null
}

recipe() { echo "${installed[*]} ${unpacked[*]:-} ${wanted_files[*]:-}"; }

# Runs a command in the first of the mounts, which last only as long as it does.
in_root() {
  # shellcheck disable=SC2016 # The inner shell expands them.
  privileged unshare --mount sh -ec '
    system=$1 start=$4
    shift
    while [ "$1" != -- ]; do
      mkdir -p "$system$3"
      mount --bind -o "$1" "$2" "$system$3"
      shift 3
    done
    shift
    for folder in dev proc sys; do mount --rbind "/$folder" "$system/$folder"; done
    exec chroot "$system" env -i -C "$start" PATH=/usr/bin:/usr/sbin HOME=/root LANG=C.UTF-8 \
      DEBIAN_FRONTEND=noninteractive "$@"
  ' sh "$system" "${mounts[@]}" -- "$@"
}

# Makes the root unless it is up to date, and keeps other scripts out of it.
open_root() {
  privileged unshare --mount chroot / true 2>/dev/null ||
    skip "a Debian root needs root, or sudo without a password, and the right to mount and chroot"
  mkdir -p "$cache"
  exec {lock}>"$system.lock"
  flock "$lock"
  [[ -e $system/recipe && $(<"$system/recipe") == "$(recipe)" ]] || make_root
}
