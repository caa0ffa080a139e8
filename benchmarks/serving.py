"""onnxinfer-server and its cameras as processes on loopback, for the benchmarks of the server."""

import argparse
import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from common import BUILD, output_of
from models import CORPUS, files_of

PROGRAMS = BUILD / "pipelines" / "server"
# A broker that freezes while a snapshot is on its way takes over a minute to be noticed.
PATIENCE = 150


def parse_with_inputs(parser: argparse.ArgumentParser) -> argparse.Namespace:
    parser.add_argument("--model", default="yolox_nano",
                        help="a detector: a file, or a name from models.py (default: %(default)s)")
    parser.add_argument("--video", type=Path, default=CORPUS / "media" / "street.mp4",
                        help="what the cameras show (default: the corpus's street.mp4)")
    options = parser.parse_args()
    options.model = files_of([options.model])[0].resolve()
    for file in (options.model, options.video):
        if not file.is_file():
            parser.error(f"there is no {file}; set ONNXINFER_TEST_DATA, or --model and --video")
    return options


def seconds_until(what: str, condition: Callable[[], bool]) -> float:
    start = time.monotonic()
    while not condition():
        if time.monotonic() - start > PATIENCE:
            raise RuntimeError(f"gave up waiting for {what}")
        time.sleep(0.2)
    return time.monotonic() - start


class Program:
    """A process that can be killed and started again."""

    def __init__(self, log: Path, ready: str, *command: object) -> None:
        self.log = log
        self.ready = ready
        self.command = [str(word) for word in command]
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=log,
                env=os.environ | {"GST_PLUGIN_PATH": str(BUILD / "gst")})
        seconds_until(f"{self.command[0]} to start", lambda: self.count_in_log(self.ready) > 0)

    def running(self) -> "subprocess.Popen[bytes]":
        if not self.process or self.process.poll() is not None:
            raise RuntimeError(f"{self.command[0]} has exited:\n{self.log.read_text()[-2000:]}")
        return self.process

    def count_in_log(self, text: str) -> int:
        self.running()
        return self.log.read_text().count(text)

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()


class Site:
    """Owns a scratch folder, ports and programs."""

    def __init__(self) -> None:
        self.owned = ExitStack()
        self.folder = Path(self.owned.enter_context(tempfile.TemporaryDirectory()))

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *_: object) -> None:
        self.owned.close()

    def reserve_port(self) -> int:
        """It stays bound, so that nothing else is given it while its program is down."""
        holder = self.owned.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return int(holder.getsockname()[1])

    def start(self, name: str, ready: str, *command: object) -> Program:
        program = Program(self.folder / f"{name}.log", ready, *command)
        self.owned.callback(program.kill)
        program.start()
        return program

    def record(self, video: Path, size: str, rate: int, kbps: int, seconds: float) -> Path:
        """H.264 as a camera sends it. The footage changes speed, so that no frame is a repeat."""
        lap, whole = self.folder / "lap.mp4", self.folder / "camera.mp4"
        ffmpeg = ["ffmpeg", "-nostdin", "-loglevel", "error", "-y"]
        output_of(*ffmpeg, "-r", rate, "-i", video, "-an", "-frames:v", 150, "-s", size,
                  "-pix_fmt", "yuv420p", "-c:v", "libx264", "-preset", "veryfast", "-bf", 0,
                  "-g", 2 * rate, "-b:v", f"{kbps}k", lap)
        output_of(*ffmpeg, "-stream_loop", -1, "-i", lap, "-c", "copy", "-t", seconds, whole)
        return whole

    def start_broker(self, settings: str = "") -> tuple[Program, int]:
        """Returns its port too."""
        port = self.reserve_port()
        file = self.folder / f"mosquitto-{port}.conf"
        file.write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n{settings}")
        return self.start(f"broker-{port}", " running",
                          shutil.which("mosquitto") or "/usr/sbin/mosquitto", "-c", file), port

    def start_camera(self, recording: Path) -> tuple[Program, str]:
        """Returns its address too. It only makes packets, for any number of clients."""
        port = self.reserve_port()
        line = f'filesrc location="{recording}" ! qtdemux ! rtph264pay name=pay0 config-interval=-1'
        return (self.start(f"camera-{port}", "listening", PROGRAMS / "test-camera", port, line),
                f"rtsp://127.0.0.1:{port}/stream")


class Server:
    def __init__(self, site: Site, config: str, *prefix: object) -> None:
        """`prefix` is a command to run it with."""
        self.http_port, self.rtsp_port = site.reserve_port(), site.reserve_port()
        name = f"server-{self.http_port}"
        self.config = site.folder / f"{name}.conf"
        self.config.write_text(config)
        self.program = site.start(name, "cameras to serve", *prefix,
                                  PROGRAMS / "onnxinfer-server", "--http-port", self.http_port,
                                  "--rtsp-port", self.rtsp_port, self.config)

    @property
    def proc(self) -> Path:
        return Path("/proc", str(self.program.running().pid))

    def get(self, path: str) -> bytes:
        self.program.running()
        connection = http.client.HTTPConnection("127.0.0.1", self.http_port, timeout=PATIENCE)
        connection.request("GET", path)
        response = connection.getresponse()
        body = response.read()
        connection.close()
        if response.status != http.client.OK:
            raise RuntimeError(f"{path} gave {response.status}: {body[:200]!r}")
        return body

    def events(self) -> list[dict[str, Any]]:
        """All that are stored, newest first."""
        found = []
        path = "/api/events?limit=1000"
        while path:
            page = json.loads(self.get(path))
            found += page["events"]
            path = page.get("next")
        return found

    def metrics(self) -> dict[str, dict[str, float]]:
        """By name without "onnxinfer_", and then by the value of the first label."""
        found: dict[str, dict[str, float]] = {}
        for name, label, value in re.findall(r'^onnxinfer_(\w+)(?:\{\w+="(.*?)".*\})? (\S+)$',
                                             self.get("/metrics").decode(), re.MULTILINE):
            found.setdefault(name, {})[label] = float(value)
        return found

    def are_all_up(self) -> bool:
        return all(self.metrics()["camera_up"].values())

    def resident_mb(self) -> float:
        pages = int((self.proc / "statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20

    def anonymous_mb(self) -> float:
        """Without the libraries' pages, whose eviction could hide a leak."""
        return int(re.findall(r"RssAnon:\s*(\d+)", (self.proc / "status").read_text())[0]) / 1024

    def count(self, folder: str) -> int:
        """Of open files for "fd", and of threads for "task"."""
        return len(os.listdir(self.proc / folder))

    def cpu_seconds(self) -> float:
        user, system = (self.proc / "stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
