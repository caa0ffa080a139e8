"""Usage: sound_peers.py SAMPLES.npy EXPORT_FOLDER OUT.npz

Exports wav2vec2 unless it is there, and saves what transformers makes of samples at 16 kHz."""

import shutil
import sys
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor, WhisperFeatureExtractor

REPOSITORY = "facebook/wav2vec2-base-960h"


def export(network: torch.nn.Module, folder: Path) -> None:
    """With the names and the files that optimum's exporter gives."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("config.json", "preprocessor_config.json", "vocab.json"):
        shutil.copyfile(hf_hub_download(REPOSITORY, name), folder / name)
    torch.onnx.export(network, (torch.zeros(1, 16000),), folder / "model.part", dynamo=False,
                      input_names=["input_values"], output_names=["logits"], opset_version=17,
                      dynamic_axes={"input_values": {0: "batch_size", 1: "sequence_length"},
                                    "logits": {0: "batch_size", 1: "steps"}})
    (folder / "model.part").rename(folder / "model.onnx")


def main(samples_file: Path, folder: Path, out: Path) -> None:
    samples = np.load(samples_file)
    network = Wav2Vec2ForCTC.from_pretrained(REPOSITORY, attn_implementation="eager").eval()
    if not (folder / "model.onnx").exists():
        export(network, folder)
    processor = Wav2Vec2Processor.from_pretrained(REPOSITORY)
    with torch.no_grad():
        logits = network(**processor(samples, sampling_rate=16000, return_tensors="pt")).logits

    def whisper(bins: int) -> object:
        extractor = WhisperFeatureExtractor(feature_size=bins)
        return extractor(samples, sampling_rate=16000).input_features[0]

    np.savez(out, text=processor.batch_decode(logits.argmax(-1))[0],
             whisper80=np.array(whisper(80)), whisper128=np.array(whisper(128)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
