"""Holds the results on sound against ONNX Runtime, transformers and Kaldi's front end."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import kaldi_native_fbank
import numpy as np
import onnxruntime

from common import BUILD, Array, Targets, exit_with, output_of
from making import EXPORTS, exporting_python, run_script
from models import CORPUS

SENTENCES = "The weather is fine this morning. Please call me when you get home."
RATE = 16000
SILERO = CORPUS / "models/silero_vad_16k.onnx"
WAV2VEC2 = EXPORTS / "wav2vec2"
MOST_ERROR = 1e-3


def launch(file: Path, *words: object) -> bytes:
    """What leaves the elements that follow the file's decoder."""
    command = ["gst-launch-1.0", "-q", "filesrc", f"location={file}", "!", "decodebin", "!",
               *words, "!", "fdsink"]
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE,
                          env=os.environ | {"GST_PLUGIN_PATH": str(BUILD / "gst")}).stdout


def floats_from(file: Path, elements: str) -> Array:
    return np.frombuffer(launch(file, *elements.split()), np.float32)


def samples_of(file: Path) -> Array:
    return floats_from(file, "audioconvert ! audio/x-raw,format=F32LE,channels=1 ! "
                             f"audioresample ! audio/x-raw,rate={RATE}")


def lines_of(file: Path, model: Path) -> list[Any]:
    text = launch(file, "tensorconvert", "!", "onnxinfer", f"model={model}", "!", "tensordecode",
                  "!", "tensorjson")
    return [json.loads(line) for line in text.splitlines()]


def difference(ours: Array, theirs: Array) -> float:
    return float(abs(ours - theirs.ravel()).max()) if ours.size == theirs.size else np.inf


def silero_scores(samples: Array) -> Array:
    """As its authors' wrapper runs it."""
    window, context = 512, 64
    session = onnxruntime.InferenceSession(SILERO)
    padded = np.pad(samples, (context, -len(samples) % window))
    state = np.zeros((2, 1, 128), np.float32)
    scores = []
    for start in range(0, len(samples), window):
        score, state = session.run(None, {"input": padded[None, start:start + context + window],
                                          "state": state, "sr": np.array(RATE)})
        scores.append(score)
    return np.array(scores)


def kaldi_frames(samples: Array) -> Array:
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = 80
    bank = kaldi_native_fbank.OnlineFbank(options)
    bank.accept_waveform(RATE, (samples * 32768).tolist())
    return np.array([bank.get_frame(frame) for frame in range(bank.num_frames_ready)])


def measure(folder: Path) -> bool:
    spoken, mono, stereo = (folder / f"{name}.wav" for name in ("spoken", "mono", "stereo"))
    output_of("espeak-ng", "-v", "en-us", "-s", "140", "-w", spoken, SENTENCES)
    output_of("ffmpeg", "-v", "error", "-i", spoken, "-af", "adelay=1000", "-ar", RATE, mono,
              "-af", "pan=stereo|c0=c0|c1=0.5*c0", "-ar", 44100, stereo)
    samples = samples_of(mono)
    np.save(folder / "samples.npy", samples)
    run_script(exporting_python("transformers==4.57.*"), "sound_peers.py", folder / "samples.npy",
               WAV2VEC2, folder / "theirs.npz")
    theirs = np.load(folder / "theirs.npz")

    targets = Targets()
    for name, file in {"16 kHz mono": mono, "44.1 kHz stereo": stereo}.items():
        scores = np.array([line["classes"][0]["score"] for line in lines_of(file, SILERO)])
        targets.error_within(f"Silero's {len(scores)} windows of {name}",
                             difference(scores, silero_scores(samples_of(file))), MOST_ERROR)
    text = " ".join(line["text"] for line in lines_of(mono, WAV2VEC2 / "model.onnx"))
    targets.add("wav2vec2", text, str(theirs["text"]), text == theirs["text"])
    for bins in (80, 128):
        frames = floats_from(mono, "tensorconvert features=whisper ! "
                                   f"application/x-tensors,shapes=<<1,{bins},3000>>")
        targets.error_within(f"Whisper's frames of {bins} bins",
                             difference(frames, theirs[f"whisper{bins}"]), MOST_ERROR)
    frames = floats_from(mono, f"tensorconvert features=kaldi window={len(samples)}")
    targets.error_within("Kaldi's frames", difference(frames, kaldi_frames(samples)), MOST_ERROR)
    return targets.report()


def run() -> bool:
    argparse.ArgumentParser(prog="benchmarks/sound", description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        return measure(Path(folder))


if __name__ == "__main__":
    exit_with(run)
