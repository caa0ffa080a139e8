# shellcheck shell=bash disable=SC2034,SC2154 # debian_root.sh and the calling script share them.
# The Debian 13 root in which the plugin meets newer releases of GStreamer. Source common.sh first.
# shellcheck source=scripts/lib/debian.sh
source "$root/scripts/lib/debian.sh"
# shellcheck source=scripts/lib/debian_root.sh
source "$root/scripts/lib/debian_root.sh"

# What Meson's suite "metadata" runs.
suite_targets=(gst/libgstonnxinfer.so tests/elements/metadata/{metas,interop}-test
  tests/elements/boards/boards-test)

installed=(
  ccache g++ meson ninja-build pkgconf libgtest-dev libgmock-dev
  libcli11-dev libfmt-dev libhwy-dev libonnx-dev libprotobuf-dev nlohmann-json3-dev
  libopencv-core-dev libopencv-imgproc-dev libcairo2-dev libpango1.0-dev liborc-0.4-dev libgdk-pixbuf-2.0-dev
  libgstreamer1.0-dev gstreamer1.0-{tools,plugins-base} libonnxruntime1.21 fonts-dejavu-core
  libcsv-dev libmosquitto-dev libyaml-dev libsoup-3.0-dev libgstrtspserver-1.0-0
  libavformat-dev libsqlitecpp-dev libsqlite3-dev libturbojpeg0-dev libexif-dev libdrm-dev
)
# Their dependencies would triple the root, so only the files that match are taken.
unpacked=(libgstreamer-plugins-{base1.0-dev,bad1.0-dev,bad1.0-0} gstreamer1.0-plugins-bad
  libgstrtspserver-1.0-dev)
wanted_files=('./usr/include/*' '*/pkgconfig/*' '*/libgst*-1.0.so*'
  '*/libgst'{onnx,analyticsoverlay,tensordecoders}.so)

release=13
system=$cache/debian13-$(uname -m)
log=$system.log

skip() {
  say "Skipping the tests in Debian 13: $*"
  [[ ! ${ONNXINFER_TEST_STRICTLY:-} ]] || die "no skip is allowed here"
  echo "0 passed, 0 failed, 1 skipped"
  exit
}

open_debian13() {
  local xnnpack
  xnnpack=$("$root/scripts/build-xnnpack")
  mounts=(ro "$root" /source ro "$xnnpack" /xnnpack)
  open_root
}

# Sets up /build with these further options, once. Unoptimised, since the tests' models are tiny.
set_up_build() {
  in_root test -e /build/build.ninja ||
    logged "$log" in_root meson setup /build -Dbuildtype=plain -Dunity=on -Dtests=enabled \
      -Danalytics=enabled -Dgpu=disabled -Dserver=enabled -Dxnnpack_prefix=/xnnpack "$@"
}

build_suite() { logged "$log" in_root ninja -C /build -j "$(nproc)" "${suite_targets[@]}" "$@"; }

# Runs the suite with these variables set, and ends with a line of counts.
run_suite() {
  local status=0
  in_root sh -c 'rm -f /build/*.xml /build/meson-logs/testlog.json'
  in_root env "$@" meson test -C /build --no-rebuild --print-errorlogs --suite metadata || status=$?
  in_root env ONNXINFER_TEST_STRICTLY="${ONNXINFER_TEST_STRICTLY:-}" \
    python3 scripts/lib/count_tests.py /build || status=$?
  return "$status"
}
