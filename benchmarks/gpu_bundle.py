"""Packs the GPU's tests and benchmark for a machine with glibc 2.36, NumPy and a driver."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from common import BUILD, ROOT, Array, output_of
from gpu_pipelines import FRAME, HEIGHT, WIDTH
from gpu_race import Entry
from models import CORPUS, files_of

MOST_MEGABYTES = 60
SCRIPTS = ("common.py", "contenders.py", "gpu_away.py", "gpu_pipelines.py", "gpu_pytorch.py",
           "gpu_race.py", "gpu_suite.py")
PLUGINS = ("app", "coreelements", "coretracers", "imagefreeze", "playback", "rawparse",
           "typefindfunctions", "videoconvertscale", "videotestsrc", "vulkan")
# The other machine's own must be used, since its driver may need later ones.
SYSTEM_LIBRARIES = re.compile(r"lib(c|m|dl|pthread|rt|resolv|stdc\+\+|gcc_s)\.so")


def coarse(values: Array, mantissa_bits: int) -> Array:
    """So that they compress."""
    if values.dtype != np.float32 or values.ndim < 2 or values.size <= 4096:
        return values
    unit = np.uint32(1 << (23 - mantissa_bits))
    rounded: Array = (values.view(np.uint32) + unit // np.uint32(2)) // unit * unit
    return rounded.view(np.float32)


def add_model(folder: Path, entry: Entry) -> None:
    """Random weights are rounded to powers of two. Trained ones stay as they are."""
    destination = folder / entry.file.name
    if entry.trace.exists():
        shutil.copy(entry.trace, folder)
        model = onnx.load(str(entry.file))
        for tensor in model.graph.initializer:
            values = coarse(numpy_helper.to_array(tensor), 0)
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
        onnx.save(model, str(destination))
    else:
        shutil.copy(entry.file, destination)
    np.savez(destination.with_suffix(".npz"), *(coarse(values, 4) for values in entry.inputs))


def write_script(file: Path, command: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f'#!/bin/sh\nhere=$(dirname "$0")\n{command} "$@"\n')
    file.chmod(0o755)


def add_stripped(binary: Path, folder: Path) -> None:
    subprocess.run(["strip", "-o", folder / binary.name, binary], check=True)


def add_programs(folder: Path, programs: Sequence[Path], modules: Sequence[Path] = ()) -> None:
    """With the libraries that they and the modules need. Each gets a script below `build`."""
    libraries = folder / "lib"
    libraries.mkdir()
    listing = "".join(re.findall(r"libvulkan\.so\.1 .*\n", output_of("/sbin/ldconfig", "-p"))[:1])
    for program in programs:
        add_stripped(program, libraries)
        script = folder / "build" / program.name
        script = folder / program.relative_to(ROOT) if program.is_relative_to(BUILD) else script
        path = f"$here/{os.path.relpath(libraries, script.parent)}"
        write_script(script, f'LD_LIBRARY_PATH="{path}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}" '
                             f'exec "{path}/{program.name}"')
    listing += output_of("ldd", *programs, *modules)
    for path in set(re.findall(r"=> (/\S+)", listing)):
        if not SYSTEM_LIBRARIES.match(Path(path).name):
            shutil.copy(path, libraries)


def fetched(script: str, *arguments: str) -> Path:
    return Path(output_of(ROOT / "scripts" / script, *arguments).strip())


def add_layers(folder: Path) -> None:
    layers = folder / "tests/layers"
    layers.mkdir(parents=True)
    mesa = fetched("fetch-recent-mesa")
    add_stripped(mesa / "lib/libVkLayer_khronos_validation.so", folder / "lib")
    shutil.copy(mesa / "share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json", layers)
    shutil.copy(ROOT / "tests/vulkan/layers.json", layers)
    (layers / "libtest-layers.so").symlink_to("../../lib/libtest-layers.so")


def add_cases(tests: Path) -> None:
    shutil.copytree(fetched("fetch-onnx-testdata"), tests / "onnx")
    shutil.copytree(fetched("fetch-onnx-testdata", "--newest"), tests / "newest-onnx")
    if data := os.environ.get("ONNXINFER_TEST_DATA"):
        shutil.copytree(Path(data, "cases/run"), tests / "data/cases/run")


def add_engine(folder: Path, entries: list[Entry], has_tests: bool) -> None:
    for entry in entries:
        add_model(folder / "models", entry)
    (folder / "models/index.json").write_text(json.dumps(
        {entry.file.stem: {"shape_flags": entry.shape_flags, "tolerance": entry.tolerance,
                           "scores": entry.scores} for entry in entries}))
    programs = ["benchmarks/probe", "tools/onnxinfer", *["tests/gpu/gpu-test"] * has_tests]
    add_programs(folder, [BUILD / program for program in programs])
    if has_tests:
        add_layers(folder)
        add_cases(folder / "tests")


def add_pipelines(folder: Path) -> None:
    def installed(variable: str) -> Path:
        return Path(output_of("pkg-config", f"--variable={variable}", "gstreamer-1.0").strip())

    shutil.copy(files_of(["yolox_nano"])[0], folder / "models")
    output_of("gst-launch-1.0", "filesrc", f"location={CORPUS / 'media/street.png'}",
              *"! pngdec ! videoconvertscale add-borders=false !".split(),
              f"video/x-raw,format=NV12,width={WIDTH},height={HEIGHT},pixel-aspect-ratio=1/1",
              "!", "filesink", f"location={folder / FRAME.name}")

    plugins = [installed("pluginsdir") / f"libgst{name}.so" for name in PLUGINS]
    plugins += [BUILD / "gst/libgstonnxinfer.so"]
    add_programs(folder, [installed("toolsdir") / "gst-launch-1.0", BUILD / "tools/onnxinfer",
                          BUILD / "tests/elements/gpu/gpu-elements-test"], plugins)
    (folder / "plugins").mkdir()
    for plugin in plugins:
        add_stripped(plugin, folder / "plugins")
    add_layers(folder)


def write(archive: Path, fill: Callable[[Path], None]) -> bool:
    """Returns whether it is small enough."""
    with tempfile.TemporaryDirectory() as work:
        folder = Path(work, "onnxinfer-gpu")
        (folder / "models").mkdir(parents=True)
        fill(folder)
        (folder / "benchmarks").mkdir()
        for script in SCRIPTS:
            shutil.copy(ROOT / "benchmarks" / script, folder / "benchmarks")
        write_script(folder / "run", 'ONNXINFER_CACHE="$here" OPENBLAS_NUM_THREADS=1 '
                                     'exec python3 "$here/benchmarks/gpu_away.py"')
        subprocess.run(["tar", "--create", "--mode=u+w", "--sort=name",
                        "--use-compress-program=xz -4 -T0", "--file", archive.resolve(),
                        folder.name], cwd=work, check=True)
    megabytes = archive.stat().st_size / 1e6
    print(f"{archive}: {megabytes:.1f} MB, of at most {MOST_MEGABYTES}. Unpack it, and start "
          f"{folder.name}/run.")
    return megabytes < MOST_MEGABYTES
