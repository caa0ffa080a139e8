"""Makes the models that the cache lacks. Each maker is a script, in a process of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from common import CACHE

EXPORTS = CACHE / "benchmark-models"
NNCF_PICTURES = 16


def run_script(python: Path, script: str, *arguments: object) -> None:
    EXPORTS.mkdir(parents=True, exist_ok=True)
    offline = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_VERBOSE": "0",
               "YOLO_CONFIG_DIR": str(EXPORTS)}
    subprocess.run([python, Path(__file__).with_name(script), *map(str, arguments)], check=True,
                   env=os.environ | offline, stdout=sys.stderr)


def exporting_python(*packages: str) -> Path:
    """`packages` come from PyPI, beside PyTorch."""
    if named := os.environ.get("ONNXINFER_EXPORT_PYTHON"):
        return Path(named)
    folder = CACHE / "benchmark-exporter"
    python = folder / "bin" / "python"
    if not (folder / "complete").exists():
        if not shutil.which("micromamba"):
            raise RuntimeError("to export the models, install micromamba, or set "
                               "ONNXINFER_EXPORT_PYTHON to a Python that has torchvision, "
                               "ultralytics, transformers, timm and onnx")
        print(f"==> Installing PyTorch into {folder}", file=sys.stderr)
        subprocess.run(["micromamba", "create", "--yes", "--quiet", "--prefix", str(folder),
                        "--channel", "conda-forge", "python=3.12", "pytorch-cpu=2.10",
                        "torchvision=*=cpu*", "ultralytics=8.4", "onnx", "pip"],
                       check=True, stdout=sys.stderr)
        (folder / "complete").touch()
    if packages:
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    return python


def export_with_random_weights(names: list[str]) -> None:
    run_script(exporting_python(), "export.py", EXPORTS, *names)


def export_transformer(out: Path) -> None:
    print(f"==> Exporting {out.stem}", file=sys.stderr)
    run_script(exporting_python("transformers==4.57.*", "timm"), "export_transformer.py", out)


def quantize_with_nncf(source: Path, pictures: Path, out: Path) -> None:
    print(f"==> Quantising {source.stem} with NNCF", file=sys.stderr)
    run_script(Path(sys.executable), "quantize_nncf.py", source,
               *sorted(pictures.glob("*.jpg"))[:NNCF_PICTURES], out)
