"""What scripts/demo prints, and which model it takes from a folder that poses as the hub."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

LIB = Path(__file__).resolve().parents[2] / "scripts/lib"
YOLOX = "opencv/object_detection_yolox", "object_detection_yolox_2022nov.onnx"
YUNET = "opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx"
DETR = "facebook/detr-resnet-50"


def frame(*objects, forward=0, backward=0, **keys):
    counts = {"crossings": {"forward": forward, "backward": backward}}
    return {"objects": objects, "counts": counts, **keys}


def track(number, label, **keys):
    return {"track_id": number, "label": label, **keys}


def summary(*frames):
    lines = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in frames)
    return subprocess.check_output([sys.executable, "-X", "utf8", LIB / "demo_summary.py"],
                                   input=lines, encoding="utf-8").splitlines()


class Summary(unittest.TestCase):
    def test_counts_each_confirmed_track_once_under_its_last_label(self):
        self.assertEqual(
            summary(frame(),
                    frame(track(1, "car"), track(2, "person"), track(3, "dog", tentative=True)),
                    frame(track(1, "truck"), track(2, "person"), {"label": "face"}, forward=1),
                    frame(track(4, "person"), forward=3, backward=2)),
            ["Frames:    4, 3 with boxes",
             "Tracks:    3 (2 person; 1 truck)",
             "Crossings: 5 (3 to the left, 2 to the right)"])

    def test_sums_up_rare_labels(self):
        line = summary(frame(*(track(number, f"kind{number}") for number in range(11))))[1]
        self.assertRegex(line, r"^Tracks: +11 \(1 kind0; .*; 1 kind7; 3 others\)$")

    def test_labels_stay_text(self):
        line = summary(frame(track(1, "猫 %s"), track(2, "\x1b[2J"),
                             {"track_id": 3, "class_id": 7}))[1]
        self.assertEqual(line, r"Tracks:    3 (1 猫 %s; 1 '\x1b[2J'; 1 class 7)")

    def test_tells_of_boxes_that_did_not_last(self):
        self.assertIn("No box lasted", summary(frame(track(1, "dog", tentative=True)))[1])

    def test_gives_a_classifiers_answers(self):
        cat, dog = {"label": "cat"}, {"label": "dog"}
        self.assertEqual(
            summary(frame(classes=[dog, cat]), frame(classes=[cat, dog]), frame(classes=[cat])),
            ["Frames:    3, 0 with boxes",
             "The model gave no boxes, so nothing was tracked or counted.",
             "Frames by their best class: 2 cat; 1 dog"])


class Fetching(unittest.TestCase):
    def setUp(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.hub, self.cache = folder / "hub", folder / "my cache"

    def publish(self, repository, name, content=b"{}"):
        file = self.hub / repository / "resolve/main" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)

    def publish_detrs_configs(self):
        self.publish(DETR, "config.json")
        self.publish(DETR, "preprocessor_config.json")

    def fetch(self):
        script = 'set -eu; source "$0/common.sh"; source "$0/demo_files.sh"; pretrained_model'
        env = os.environ | {"HF_ENDPOINT": self.hub.as_uri(), "ONNXINFER_CACHE": str(self.cache)}
        return subprocess.run(["bash", "-c", script, LIB], env=env, capture_output=True, text=True)

    def test_yolox_comes_first(self):
        self.publish(*YUNET)
        self.publish(*YOLOX, b"yolox")
        self.assertEqual(Path(self.fetch().stdout.rstrip()).read_bytes(), b"yolox")

    def test_detr_comes_next_with_its_settings_beside_it(self):
        self.publish(*YUNET)
        self.publish_detrs_configs()
        model = self.cache / "demo" / DETR / "detr-resnet-50.onnx"
        model.parent.mkdir(parents=True)
        model.touch()
        self.assertEqual(self.fetch().stdout, f"{model}\n")
        self.assertCountEqual(
            [file.name for file in model.parent.iterdir()],
            [model.name, f"{model.name}.modelinfo", "config.json", "preprocessor_config.json"])

    def test_weights_that_are_not_detrs_leave_the_face_detector(self):
        self.publish(*YUNET, b"yunet")
        self.publish_detrs_configs()
        self.publish(DETR, "model.safetensors", (2).to_bytes(8, "little") + b"{}")
        result = self.fetch()
        self.assertIn("is not DETR", result.stderr)
        self.assertEqual(Path(result.stdout.rstrip()).read_bytes(), b"yunet")
        self.assertEqual(list(self.cache.rglob("detr*.onnx")), [])

    def test_without_any_it_asks_for_a_model(self):
        result = self.fetch()
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn("give one as the first argument", result.stderr)


if __name__ == "__main__":
    unittest.main()
