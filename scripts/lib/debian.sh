# shellcheck shell=bash
# Downloading packages of a Debian release that need not be the system's. Source common.sh first.

# Prints the system's Debian mirror, or nothing if it has none.
debian_mirror() {
  has_apt || return 0
  # shellcheck disable=SC2016 # apt expands these fields.
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p
}

# start_private_apt FOLDER MIRROR SUITE KIND...: points private_apt at the suite's deb or deb-src
# archives, with its state in FOLDER, which must be absolute. Set private_apt_architecture for
# another than the system's.
start_private_apt() {
  local mirror=$2 suite=$3 kind keyring=/usr/share/keyrings/debian-archive-keyring.gpg
  private_apt_folder=$1
  mkdir -p "$private_apt_folder"/{lists/partial,cache}
  for kind in "${@:4}"; do
    echo "$kind [signed-by=$keyring] $mirror $suite main"
  done >"$private_apt_folder/sources.list"
  private_apt update
}

# apt with sources and state of its own, so that the system's stay untouched.
private_apt() {
  apt-get -o "Dir::Etc::SourceList=$private_apt_folder/sources.list" -o Dir::Etc::SourceParts=- \
    -o "Dir::State::Lists=$private_apt_folder/lists" -o "Dir::Cache=$private_apt_folder/cache" \
    -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none \
    ${private_apt_architecture:+-o "APT::Architecture=$private_apt_architecture"} \
    ${private_apt_architecture:+-o "APT::Architectures=$private_apt_architecture"} "$@"
}

# unpack_from_debian SUITE PATH FOLDER PACKAGE...: makes the packages' PATH the absolute FOLDER.
unpack_from_debian() (
  local work=$3.work log=$3.log package
  rm -rf "$work" "$log"
  mkdir -p "$work"
  cd "$work" || exit
  logged "$log" start_private_apt "$work/apt" "$(debian_mirror)" "$1" deb
  logged "$log" private_apt download "${@:4}"
  for package in *.deb; do dpkg-deb --extract "$package" unpacked; done
  mv "unpacked/$2" "$3"
  rm -rf "$work"
)
