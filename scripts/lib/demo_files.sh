# shellcheck shell=bash disable=SC2154 # common.sh, which comes first, sets root and cache.
# The demo's model and footage, fetched once into the cache.

demo_cache=$cache/demo

# hub_file REPOSITORY FILE: prints the path of a file from Hugging Face, or fails.
hub_file() {
  local file=$demo_cache/$1/$2
  if [[ ! -f $file ]]; then
    say "Fetching $2 from $1"
    curl --fail --location --no-progress-meter --connect-timeout 20 --retry 2 --create-dirs \
      --output "$file.part" "${HF_ENDPOINT:-https://huggingface.co}/$1/resolve/main/$2" &&
      mv "$file.part" "$file" || return
  fi
  echo "$file"
}

# Prints the path of DETR, which is published as weights without a graph.
detr() {
  local repository=facebook/detr-resnet-50 description weights
  local model=$demo_cache/$repository/detr-resnet-50.onnx
  for description in config.json preprocessor_config.json; do
    hub_file "$repository" "$description" >/dev/null || return
  done
  if [[ ! -f $model ]]; then
    weights=$(hub_file "$repository" model.safetensors) || return
    install_packages python3-numpy python3-onnx
    say "Writing DETR as ONNX"
    system_python "$root/scripts/lib/detr_to_onnx.py" "$weights" "$model.part" &&
      mv "$model.part" "$model" && rm "$weights" || return
  fi
  cp "$root/scripts/lib/demo_detr.modelinfo" "$model.modelinfo" && echo "$model"
}

# Prints the path of the best detector that can be had.
pretrained_model() {
  hub_file opencv/object_detection_yolox object_detection_yolox_2022nov.onnx && return
  say "YOLOX cannot be had; trying DETR, which is larger (170 MB, once)"
  detr && return
  say "DETR cannot be had either; trying a face detector"
  hub_file opencv/face_detection_yunet face_detection_yunet_2023mar.onnx ||
    die "no model can be fetched; give one as the first argument"
}

# Unpacked and not installed, because container images discard /usr/share/doc.
fetch_samples() {
  local work=$demo_cache/samples.work data=./usr/share/doc/opencv-doc/examples/data
  has_apt || die "the sample footage comes from Debian's package opencv-doc; copy" \
    "OpenCV's samples/data to $demo_cache/samples instead"
  say "Fetching OpenCV's sample footage (about 100 MB, once)"
  rm -rf "$work"
  mkdir -p "$work"
  apt-cache show opencv-doc &>/dev/null || update_package_lists
  (cd "$work" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download opencv-doc >&2) &&
    dpkg-deb --fsys-tarfile "$work"/opencv-doc_*.deb | tar -x -C "$work" "$data" &&
    mv "$work/$data" "$demo_cache/samples" &&
    rm -rf "$work"
}

# Prints the path of one of OpenCV's sample files.
sample() {
  [[ -d $demo_cache/samples ]] || fetch_samples || die "cannot fetch the package opencv-doc"
  echo "$demo_cache/samples/$1"
}
