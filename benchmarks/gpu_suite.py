"""Runs the bundle's copy of the GPU's tests on this machine's own driver, under validation."""

import os
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from common import BUILD, ROOT, Targets, print_heading, print_row

TESTS = ROOT / "tests"
# Those whose cases a seed divides among several processes, and of how many cases one is taken.
SAMPLED = {
    "ONNX's cases": ("*OnnxBackendSuite.*", 1),
    "Random models": ("*RandomKinds.*:HalfPrecision.RandomNetworks*", 4),
    "Methods": ("Methods.*", 1),
}
WHOLE = {
    "Tilings": "Tilings.*",
    "Limits": "LongestLoops.*:GpuLimits.*",
    "Awkward floats": "AwkwardFloats.*",
    "Types and precisions": "ElementTypes.*:HalfPrecision.*-*.RandomNetworks*",
}
if (TESTS / "data").exists():
    WHOLE["Recorded cases"] = "RecordedCases.*"
PROGRAM = BUILD / "tests/gpu/gpu-test"
if (BUILD / "tests/elements").exists():
    PROGRAM = BUILD / "tests/elements/gpu/gpu-elements-test"
    SAMPLED = {}
    # The rest need a layer that poses as another driver, or that imports a memfd.
    WHOLE = {
        "Conversion of frames": "Shader.*:TensorMemory.*",
        "Negotiation": "GpuLink.*-*.TheLogSaysWhyADeviceWasChosen",
        "Failures": "GpuFailure.*-*.NoDriver",
        "Frames in Vulkan memory": "*VulkanFrames.*",
    }
SHARES = 8
# A test that hangs must not cost the report of the others.
MOST_SECONDS = 400
# One more than a multiple of SHARES, and more than a share's random models.
SEED_STEP = 1001


def run_share(pattern: str, share: int, one_in: int) -> tuple[int, int, float]:
    """Returns the tests that passed and failed, and the seconds. What failed is printed."""
    environment = {
        "ONNXINFER_PLUGIN": str(ROOT / "plugins/libgstonnxinfer.so"),
        "ONNXINFER_TEST_GPU": "own",
        "ONNXINFER_TEST_KEEP_DEVICE": "1",
        "ONNXINFER_TEST_ONE_IN": str(one_in),
        "ONNXINFER_ONNX_TESTDATA": str(TESTS / "onnx"),
        "ONNXINFER_NEWEST_ONNX_TESTDATA": str(TESTS / "newest-onnx"),
        "VK_LAYER_PATH": str(TESTS / "layers"),
        "VK_INSTANCE_LAYERS": "VK_LAYER_ONNXINFER_tests",
        "VK_LAYER_VALIDATE_SYNC": "1",
    }
    if (TESTS / "data").exists():
        environment["ONNXINFER_TEST_DATA"] = str(TESTS / "data")
    start = time.monotonic()
    result = subprocess.run(
        ["timeout", str(MOST_SECONDS), PROGRAM, "--gtest_brief=1", f"--gtest_filter={pattern}",
         f"--gtest_random_seed={share * SEED_STEP}"],
        env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(result.stdout, flush=True)
    passed = sum(map(int, re.findall(r"\[  PASSED  \] (\d+)", result.stdout)))
    failed = len(set(re.findall(r"\[  FAILED  \] (\S+\.\S+?),? ", result.stdout)))
    # A crash counts, and so does running nothing.
    failed = max(failed, int(result.returncode != 0 or passed == 0))
    return passed, failed, time.monotonic() - start


def measure(targets: Targets) -> None:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        runs = {name: [pool.submit(run_share, pattern, share, one_in * SHARES)
                       for share in range(SHARES)]
                for name, (pattern, one_in) in SAMPLED.items()}
        runs |= {name: [pool.submit(run_share, pattern, 0, 1)] for name, pattern in WHOLE.items()}
    print_heading("Correctness", "Against recorded results and the reference kernels, under "
                  "Vulkan's validation layer.", ["Suite", "Passed", "Failed", "Seconds"])
    failures = 0
    for name, futures in runs.items():
        passed, failed, seconds = zip(*(future.result() for future in futures))
        print_row(name, sum(passed), sum(failed), f"{max(seconds):.0f}")
        failures += sum(failed)
    targets.error_within("Tests that failed", failures, 0)
