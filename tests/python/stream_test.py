"""Sources, keywords, errors, and the end of a stream."""

import functools
import http.server
import io
import os
import shutil
import socket
import subprocess
import threading
import time
import unittest
from pathlib import Path

import onnxinfer
from PIL import Image

from support import FRAMES, PATIENCE_S, PackageTest, ffmpeg, picture


class Site(http.server.SimpleHTTPRequestHandler):
    """Serves files, and at /camera five pictures, after which it is silent."""

    def do_GET(self):
        if self.path != "/camera":
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
        self.end_headers()
        for number in range(5):
            photo = io.BytesIO()
            Image.fromarray(picture(number)).save(photo, "jpeg", quality=100)
            self.wfile.write(b"--next\r\nContent-Type: image/jpeg\r\n"
                             b"Content-Length: %d\r\n\r\n%b\r\n" % (photo.tell(), photo.getvalue()))
        self.rfile.read()

    def log_message(self, *_):
        pass


class Sources(PackageTest):
    def test_names_stay_text(self):
        name = os.fsdecode(b"a ! b=\"c\" 100%20 #?'\\ \xc3\xa9\xff")
        video = shutil.copy(self.video, self.folder / f"{name}.mp4")
        model = shutil.copy(self.model, self.folder / f"{name}.onnx")
        frames = list(onnxinfer.stream(str(video), model=model, model_name='"x" ! y',
                                       modelinfo=f"{self.model}.modelinfo"))
        self.assertEqual([frame.objects[0].model for frame in frames], ['"x" ! y'] * FRAMES)

    def start_site(self):
        server = self.enterContext(http.server.ThreadingHTTPServer(
            ("127.0.0.1", 0), functools.partial(Site, directory=self.folder)))
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        self.addCleanup(server.shutdown)
        return f"127.0.0.1:{server.server_port}"

    def test_a_file_over_http(self):
        ffmpeg("-i", self.video, "-c", "copy", self.folder / "square.mkv")
        frames = list(onnxinfer.stream(f"http://{self.start_site()}/square.mkv", self.model))
        self.assertEqual([frame.labels for frame in frames], [["square"]] * FRAMES)

    def test_errors_keep_passwords_out(self):
        place = self.start_site()
        with self.assertRaisesRegex(onnxinfer.Error, f"'http://{place}/absent': .*not found"):
            next(onnxinfer.stream(f"http://me:secret@{place}/absent?key=x", self.model))

    def test_a_camera_over_http_is_live_from_its_first_pictures(self):
        frame = next(onnxinfer.stream(f"http://{self.start_site()}/camera", self.model))
        self.assertEqual(frame.labels, ["square"])
        self.assertIsNotNone(frame.time)

    def start_camera(self):
        if not os.environ["ONNXINFER_TEST_CAMERA"]:
            self.skipTest("the server is not built")
        with socket.create_server(("127.0.0.1", 0)) as spare:
            port = spare.getsockname()[1]
        line = f"filesrc location={self.video} ! qtdemux ! h264parse ! rtph264pay name=pay0"
        camera = self.enterContext(subprocess.Popen(
            [os.environ["ONNXINFER_TEST_CAMERA"], str(port), line], stderr=subprocess.PIPE))
        self.addCleanup(camera.kill)
        self.assertEqual(camera.stderr.readline(), b"listening\n")
        return f"rtspt://127.0.0.1:{port}/stream"

    def test_a_slow_loop_misses_a_cameras_frames_but_none_of_its_events(self):
        frames = []
        for frame in onnxinfer.stream(self.start_camera(), model=self.model, rules=self.rules):
            frames.append(frame)
            time.sleep(0.4)
        self.assertLess(len(frames), FRAMES)
        self.assertIsNotNone(frames[0].time)
        events = [event.type for frame in frames for event in frame.events]
        self.assertEqual((events[0], events[-1]), ("appear", "disappear"))
        self.assertEqual(events.count("enter"), events.count("exit"))
        self.assertEqual((frames[-1].inferred, frames[-1].events[-1].type), (False, "disappear"))


class Keywords(PackageTest):
    def labels_with(self, **keywords):
        return [frame.labels for frame in onnxinfer.stream(self.video, self.model, **keywords)]

    def test_values_are_pythons_own(self):
        found, lost = [["square"]] * FRAMES, [[]] * FRAMES
        self.assertEqual(self.labels_with(threshold=0.95), lost)
        self.assertEqual(self.labels_with(threshold=None, fallback=False, device="cpu"), found)
        self.assertEqual(self.labels_with(thresholds={"square": 0.95}), lost)
        self.assertEqual(self.labels_with(keep_labels=["square"], mean=(0, 0, 0)), found)
        self.assertEqual(self.labels_with(inference_rate=2.5).count(["square"]), 4)

    def test_only_tracking_gives_ids(self):
        ids = [next(onnxinfer.stream(self.video, self.model, **keywords)).track_ids.tolist()
               for keywords in ({}, {"track": True}, {"max_lost_ms": 100})]
        self.assertEqual(ids, [[-1], [1], [1]])

    def test_wrong_ones_are_explained(self):
        for keywords, kind, message in [
                ({"treshold": 0.5}, TypeError, "did you mean 'threshold'"),
                ({"trak": True}, TypeError, "did you mean 'track'"),
                ({"conf": 0.5}, TypeError, r"did you mean 'threshold'\?"),
                ({"classes": [0]}, TypeError, r"did you mean 'keep_labels'\?"),
                ({"keep_labels": []}, ValueError, "keep_labels is empty"),
                ({"text_size": 20}, TypeError, r"plot\(\)"),
                ({"threshold": 7}, onnxinfer.Error, "threshold is '7'"),
                ({"threads": 1.5}, onnxinfer.Error, "whole number"),
                ({"device": "tpu"}, onnxinfer.Error, "device is 'tpu'.*gpu"),
                ({"decoder": "yolo"}, onnxinfer.Error, "decoder is 'yolo'.*yolov8"),
                ({"model_name": "a\0b"}, ValueError, "null")]:
            with self.subTest(keywords), self.assertRaisesRegex(kind, message):
                onnxinfer.stream(self.video, self.model, **keywords)

    def test_the_model_is_a_path(self):
        with self.assertRaisesRegex(TypeError, "path of an ONNX file, not Model"):
            onnxinfer.stream(self.video, onnxinfer.Model(self.model))


class Complaints(PackageTest):
    def test_errors_name_their_cause(self):
        ffmpeg("-f", "lavfi", "-i", "sine=duration=0.1", self.folder / "sound.m4a")
        (self.folder / "empty.mp4").touch()
        for source, keywords, message in [
                (self.folder / "absent.mp4", {}, "absent.mp4': No such file"),
                (self.folder, {}, "is a folder"),
                (9999, {}, "/dev/video9999"),
                ("nothing://here", {}, "no element for nothing"),
                (self.folder / "empty.mp4", {}, "cannot read .*empty.mp4"),
                (self.folder / "sound.m4a", {}, "has no video"),
                (self.video, {"model": "absent.onnx"}, "absent.onnx"),
                (self.video, {"rules": "absent.rules"}, "absent.rules"),
                (self.video, {"decoder": "yunet"}, "yunet")]:
            with self.subTest(message), self.assertRaisesRegex(onnxinfer.Error, message):
                list(onnxinfer.stream(source, **{"model": self.model, **keywords}))

    def test_a_gif_is_refused_since_it_would_never_end(self):
        Image.fromarray(picture(0)).save(self.folder / "square.gif")
        with self.assertRaisesRegex(onnxinfer.Error, "GIF; convert it"):
            onnxinfer.stream(self.folder / "square.gif", self.model)

    def test_a_model_for_sound_is_refused(self):
        with self.assertRaisesRegex(onnxinfer.Error, "for sound"):
            next(onnxinfer.stream(self.video, self.corpus("models/silero_vad_16k.onnx")))

    def test_a_warning_points_at_the_loop(self):
        with self.assertWarnsRegex(onnxinfer.InferenceWarning, "running on the CPU") as caught:
            frames = list(onnxinfer.stream(self.video, self.model, device="gpu"))
        self.assertEqual((caught.filename, len(frames)), (__file__, FRAMES))


class Closing(PackageTest):
    def test_a_closed_stream_yields_no_more(self):
        with onnxinfer.stream(self.video, self.model) as frames:
            next(frames)
            self.assertFalse(frames.closed)
        self.assertEqual((frames.closed, list(frames)), (True, []))

    def test_another_thread_can_end_a_waiting_loop(self):
        with socket.create_server(("127.0.0.1", 0)) as silent:
            silent.settimeout(PATIENCE_S)
            frames = onnxinfer.stream(f"rtsp://127.0.0.1:{silent.getsockname()[1]}/", self.model)
            with silent.accept()[0]:
                threading.Timer(0.1, frames.close).start()
                self.assertEqual(list(frames), [])

    def test_leaving_the_loop_closes_the_file(self):
        def is_open():
            return any(os.path.realpath(each) == os.path.realpath(self.video)
                       for each in Path("/proc/self/fd").iterdir())

        for frame in onnxinfer.stream(self.video, self.model):
            break
        self.assertFalse(is_open())
        self.assertEqual(frame.image[24, 24].argmax(), 0)
        with onnxinfer.stream(self.video, self.model):
            self.assertTrue(is_open())


if __name__ == "__main__":
    unittest.main()
