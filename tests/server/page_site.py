"""A server whose cameras watch a bright square, and a proxy that serves it under a path."""

import http.client
import os
import re
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnx
import onnx.helper
import onnx.numpy_helper
import onnx.parser

# Each would run, or at least make an element, if the page took it for markup.
CAMERA = "<script>alert(1)</script> a\\b"
RULE = "<img src=x onerror=alert(2)>"
LABEL = "<b>box</b>"
PREFIX = "/under/a/path"

# As YOLOv8 gives it: a box of 12 pixels about the centre of what is bright, in the first of 84.
MODEL = """
<ir_version: 8, opset_import: ["" : 13]>
follower (float[1,3,64,64] images) => (float[1,5,84] output0) {
    level = Constant<value = float {0.8}>()
    isBright = Greater(images, level)
    bright = Cast<to = 1>(isBright)
    row = Flatten(bright)
    sums = MatMul(row, moments)
    count = ReduceSum(row)
    one = Constant<value = float {1}>()
    divisor = Max(count, one)
    means = Div(sums, divisor)
    last = Constant<value = int64[1] {2}>()
    column = Unsqueeze(means, last)
    output0 = MatMul(column, first)
}
"""


def save_model(path):
    model = onnx.parser.parse_model(MODEL)
    _, y, x = np.indices((3, 64, 64)).reshape(3, -1) + 0.5
    moments = np.stack(np.broadcast_arrays(x, y, 12, 12, 0.9), axis=1)
    for name, values in {"moments": moments, "first": np.eye(1, 84)}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype("f"), name))
    onnx.helper.set_model_props(model, {"author": "Ultralytics", "task": "detect", "stride": "32",
                                        "names": f"{{0: '{LABEL}'}}"})
    onnx.save(model, path)


def save_video(path, *options):
    """The square swings from side to side every three seconds."""
    subprocess.run(["ffmpeg", "-v", "error", "-filter_complex",
                    "color=0x203040:320x240:15:6[back];color=white:60x60:15:6[square];"
                    "[back][square]overlay=130-90*cos(t*2*PI/6):90", *options, path], check=True)


def until(what, condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.05)
    return result


class Server:
    def __init__(self, folder):
        self.folder = folder
        save_model(folder / "follower.onnx")
        save_video(folder / "square.mp4", "-g", "15", "-preset", "ultrafast")
        escaped = CAMERA.replace("\\", "\\\\")
        self.config = f"""
            [server]
            recordings=recordings
            results=off
            [model follower]
            model=follower.onnx
            [camera {CAMERA}]
            uri=square.mp4
            models=follower
            [camera yard]
            uri=square.mp4
            models=follower
            [line {RULE}]
            camera={escaped}
            points=0.5,0;0.5,1
            [zone left]
            camera=yard
            points=0,0;0.5,0;0.5,1;0,1
        """
        log = folder / "log"
        with log.open("w") as file:
            self.process = subprocess.Popen(
                [*self.command("site.conf"), "--http-port=0", "--rtsp-port=off"], stderr=file)
        until("the server", lambda: "to serve" in log.read_text() or self.process.poll())
        address = re.search(r"the page is at http://127.0.0.1:(\d+)/", log.read_text())
        assert address, log.read_text()
        self.port = int(address[1])

    def command(self, name, addition=""):
        (self.folder / name).write_text(f"{self.config}\n{addition}")
        return [os.environ["ONNXINFER_SERVER"], self.folder / name]

    def check(self, addition):
        return subprocess.run([*self.command("checked.conf", addition), "--check"],
                              capture_output=True, text=True)

    def stop(self):
        self.process.terminate()
        self.process.wait()


class Proxy(ThreadingHTTPServer):
    """Like nginx, it names the server in Host. It notes each path that it is asked for."""

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), Forwarder)
        self.upstream = port
        self.paths = []
        # Pairs of what a path holds, and the status and the body to answer with instead.
        self.stand_ins = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, client_address):
        """A browser hangs up on what it no longer needs."""


class Forwarder(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        status, headers, body = self.answer()
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_HEAD = do_GET

    def answer(self):
        for part, status, body in self.server.stand_ins:
            if part in self.path:
                return status, [("Content-Length", len(body))], body
        connection = http.client.HTTPConnection("127.0.0.1", self.server.upstream)
        del self.headers["Host"]
        connection.request(self.command, self.path.removeprefix(PREFIX), headers=self.headers)
        with connection.getresponse() as response:
            return response.status, response.getheaders(), response.read()
