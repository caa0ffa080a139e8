# shellcheck shell=bash disable=SC2154 # The calling script sets what is listed below.
# A Debian 13 root in the cache. Source common.sh and debian.sh first, and set:
#
#   system                  its folder
#   installed               packages to install
#   unpacked, wanted_files  packages from which only the files that match are taken
#   mounts                  for each folder to share: ro or rw, its path outside, its path inside
#   skip REASON             a function that ends the script where there can be no root

privileged() {
  if ((EUID == 0)); then "$@"; else sudo --non-interactive "$@"; fi
}

make_root() {
  local mirror work=$system.work log=$system.log package
  # A new container has no package lists, and so names no mirror.
  [[ $(debian_mirror) ]] || ! has_apt || update_package_lists
  mirror=$(debian_mirror)
  [[ $mirror ]] || skip "apt lists no Debian mirror to make the root from"
  install_packages mmdebstrap
  say "Making a Debian 13 root (about a minute, once)"
  privileged rm -rf --one-file-system "$system" "$work" "$log"
  logged "$log" privileged unshare --mount mmdebstrap --variant=essential \
    --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/'{doc,man,locale}'/*' \
    --include="${installed[*]}" trixie "$system" "deb $mirror trixie main"

  mkdir -p "$work/files"
  cd "$work" || exit
  logged "$log" start_private_apt "$work/apt" "$mirror" trixie deb
  logged "$log" private_apt download "${unpacked[@]}"
  for package in ./*.deb; do dpkg-deb --extract "$package" files; done
  tar -C files -cf files.tar .
  privileged tar -C "$system" -xf files.tar --wildcards "${wanted_files[@]}"
  cd "$cache" || exit
  rm -rf "$work"
  recipe | privileged tee "$system/recipe" >/dev/null
}

recipe() { echo "${installed[*]} ${unpacked[*]} ${wanted_files[*]}"; }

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
    exec chroot "$system" env -i -C "$start" PATH=/usr/bin HOME=/root LANG=C.UTF-8 "$@"
  ' sh "$system" "${mounts[@]}" -- "$@"
}

# Makes the root unless it is up to date, and keeps other scripts out of it.
open_root() {
  privileged unshare --mount chroot / true 2>/dev/null ||
    skip "a Debian 13 root needs root, or sudo without a password, and the right to mount and chroot"
  exec {lock}>"$system.lock"
  flock "$lock"
  [[ -e $system/recipe && $(<"$system/recipe") == "$(recipe)" ]] || make_root
}
