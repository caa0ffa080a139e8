"""Packs the GPU benchmark for a machine with glibc 2.36 or later, Python, NumPy and a driver."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from common import BUILD, ROOT, output_of
from gpu_race import Entry

MOST_MEGABYTES = 60
PROGRAMS = ("benchmarks/probe", "tools/onnxinfer")
SCRIPTS = ("common.py", "contenders.py", "gpu_race.py")
# The other machine's own must be used, since its driver may need later ones.
SYSTEM_LIBRARIES = re.compile(r"lib(c|m|dl|pthread|rt|resolv|stdc\+\+|gcc_s)\.so")


def write_coarse(source: Path, destination: Path) -> None:
    """Keeps one bit of each filter weight's mantissa, so that the model packs to a sixth."""
    model = onnx.load(str(source))
    for tensor in model.graph.initializer:
        values = numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.ndim > 1 and values.size > 4096:
            rounded = (values.view(np.uint32) + np.uint32(1 << 21)) & np.uint32(0xFFC00000)
            tensor.CopyFrom(numpy_helper.from_array(rounded.view(np.float32), tensor.name))
    onnx.save(model, str(destination))


def write_script(file: Path, command: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f'#!/bin/sh\nhere=$(dirname "$0")\n{command} "$@"\n')
    file.chmod(0o755)


def add_programs(folder: Path) -> None:
    libraries = folder / "lib"
    libraries.mkdir()
    listing = "".join(re.findall(r"libvulkan\.so\.1 .*\n", output_of("/sbin/ldconfig", "-p"))[:1])
    for program in PROGRAMS:
        name = Path(program).name
        subprocess.run(["strip", "-o", libraries / name, BUILD / program], check=True)
        write_script(folder / "build" / program,
                     f'LD_LIBRARY_PATH="$here/../../lib:$LD_LIBRARY_PATH" '
                     f'exec "$here/../../lib/{name}"')
        listing += output_of("ldd", BUILD / program)
    for path in set(re.findall(r"=> (/\S+)", listing)):
        if not SYSTEM_LIBRARIES.match(Path(path).name):
            shutil.copy(path, libraries)


def write(archive: Path, entries: list[Entry]) -> bool:
    """Returns whether it is small enough."""
    with tempfile.TemporaryDirectory() as work:
        folder = Path(work, "onnxinfer-gpu")
        (folder / "models").mkdir(parents=True)
        for entry in entries:
            model = folder / "models" / entry.file.name
            write_coarse(entry.file, model)
            np.savez(model.with_suffix(".npz"), *entry.inputs)
        add_programs(folder)
        for script in SCRIPTS:
            (folder / "benchmarks").mkdir(exist_ok=True)
            shutil.copy(ROOT / "benchmarks" / script, folder / "benchmarks")
        write_script(folder / "run", 'ONNXINFER_CACHE="$here" OPENBLAS_NUM_THREADS=1 '
                                     'exec python3 "$here/benchmarks/gpu_race.py"')
        subprocess.run(["tar", "--create", "--use-compress-program=xz -2 -T0", "--file",
                        archive.resolve(), folder.name], cwd=work, check=True)
    megabytes = archive.stat().st_size / 1e6
    print(f"{archive}: {megabytes:.1f} MB, of at most {MOST_MEGABYTES}. Unpack it, and start "
          f"{folder.name}/run.")
    return megabytes < MOST_MEGABYTES
