# shellcheck shell=bash
# Shared by the launch lines: their arguments, and what becomes of the results.
set -euo pipefail

# Prints the comment that the script begins with.
describe() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0"
}

usage() {
  describe
  echo
  echo "OUTPUT is 'window', or a file: .jsonl, .webm, or .png or .jpg for the first frame."
  echo "Without it, JSON Lines go to standard output."
}

refuse() {
  echo "error: $1" >&2
  exit 1
}

# Prints NAME="VALUE" so that gst-launch takes the value as it is.
property() {
  local value=${2//\\/\\\\}
  printf '%s="%s"' "$1" "${value//\"/\\\"}"
}

# Usage: read_arguments NAME... -- ARGUMENT...
# Sets a variable of each name to a file from the arguments, and `output` to what may follow them.
read_arguments() {
  local names=() name
  while [[ $1 != -- ]]; do names+=("$1") && shift; done
  shift
  [[ ${1:-} == -h || ${1:-} == --help ]] && usage && exit
  (($# == ${#names[@]} || $# == ${#names[@]} + 1)) || { usage >&2 && exit 2; }
  for name in "${names[@]}"; do
    [[ -e $1 ]] || refuse "there is no file $1"
    printf -v "$name" %s "$1"
    shift
  done
  output=${1:-}
  for name in "${names[@]}"; do
    [[ ! $output -ef ${!name} ]] || refuse "the output would overwrite ${!name}"
  done
}

# Usage: launch VIDEO ELEMENT...
# Runs the elements between the decoded video and `output`.
launch() {
  local video=$1 sink file
  local draw=(tensoroverlay ! videoconvert ! videoflip video-direction=auto ! videoconvert)
  shift
  file=(filesink "$(property location "$output")")
  case $output in
  '') sink=(tensorjson ! fdsink) ;;
  window) sink=("${draw[@]}" ! autovideosink) ;;
  *.jsonl) sink=(tensorjson ! "${file[@]}") ;;
  *.webm) sink=("${draw[@]}" ! vp8enc deadline=1 target-bitrate=4000000 ! webmmux ! "${file[@]}") ;;
  *.png) sink=("${draw[@]}" ! pngenc snapshot=true ! "${file[@]}") ;;
  *.jpg) sink=("${draw[@]}" ! jpegenc snapshot=true ! "${file[@]}") ;;
  *) usage >&2 && exit 2 ;;
  esac
  exec gst-launch-1.0 --quiet --eos-on-shutdown \
    filesrc "$(property location "$video")" ! decodebin ! "$@" ! "${sink[@]}"
}
