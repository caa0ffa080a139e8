#!/usr/bin/env bash
# Runs a test on the lavapipe that has cooperative matrices, under a validation layer that knows them.
set -euo pipefail

if [[ ! ${ONNXINFER_TEST_MESA:-} ]]; then
  echo "ONNXINFER_TEST_MESA is not set; scripts/fetch-recent-mesa gives its value"
  exit 77 # Meson's skip.
fi
drivers=("$ONNXINFER_TEST_MESA"/share/vulkan/icd.d/*.json)
exec env -u VK_ADD_LAYER_PATH -u VK_LAYER_ENABLES ONNXINFER_TEST_MATRICES=1 \
  LD_LIBRARY_PATH="$ONNXINFER_TEST_MESA/lib" VK_DRIVER_FILES="${drivers[0]}" \
  VK_LAYER_PATH="$VK_ADD_LAYER_PATH:$ONNXINFER_TEST_MESA/share/vulkan/explicit_layer.d" \
  VK_LAYER_VALIDATE_SYNC=1 "$@"
