# shellcheck shell=bash disable=SC2154 # common.sh, which comes first, sets root and cache.
# What the tests read, and running them.

# Where scripts/fetch-corpus puts it by default.
fetched_test_data=$cache/test-data

find_test_data() {
  # Not where skips are errors, since the tests of cases/ and wild/ are skipped with that folder.
  if [[ ! ${ONNXINFER_TEST_DATA+set}${ONNXINFER_TEST_STRICTLY:-} && -d $fetched_test_data ]]; then
    export ONNXINFER_TEST_DATA=$fetched_test_data
  fi
  if [[ ${ONNXINFER_TEST_DATA:-} ]]; then
    [[ -d $ONNXINFER_TEST_DATA ]] || die "ONNXINFER_TEST_DATA is not a folder: $ONNXINFER_TEST_DATA"
    # The tests run in the build directory.
    ONNXINFER_TEST_DATA=$(realpath -- "$ONNXINFER_TEST_DATA")
  fi
  local skipping="conformance cases cannot be fetched here, so their tests will be skipped"
  [[ ${ONNXINFER_ONNX_TESTDATA:-} ]] ||
    ONNXINFER_ONNX_TESTDATA=$("$root/scripts/fetch-onnx-testdata") || say "ONNX 1.17's $skipping"
  [[ ${ONNXINFER_NEWEST_ONNX_TESTDATA:-} ]] ||
    ONNXINFER_NEWEST_ONNX_TESTDATA=$("$root/scripts/fetch-onnx-testdata" --newest) ||
    say "The newest ONNX's $skipping"
  export ONNXINFER_ONNX_TESTDATA ONNXINFER_NEWEST_ONNX_TESTDATA
}

# run_tests BUILD MESON_TEST_ARGUMENT...: ends with the count of cases.
run_tests() {
  local build=$1 status=0
  # A test that crashes writes no report, and must not be judged by its last one.
  rm -f "$build"/*.xml "$build/meson-logs/testlog.json"
  meson test -C "$build" --no-rebuild --print-errorlogs "${@:2}" || status=$?
  system_python "$root/scripts/lib/count_tests.py" "$build"
  return "$status"
}
