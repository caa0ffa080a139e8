"""Says in a few lines what the demo found. Its JSON Lines come on standard input."""

import json
import sys
from collections import Counter
from collections.abc import Iterable
from typing import Any

Json = dict[str, Any]

MOST_LABELS = 8


def name_of(result: Json) -> str:
    name: str = result.get("label") or f"class {result.get('class_id', 0)}"
    # A label comes from a model's files, and must not drive the terminal.
    return name if name.isprintable() else ascii(name)


def commonest(names: Iterable[str]) -> str:
    ranked = Counter(names).most_common()
    parts = [f"{count} {name}" for name, count in ranked[:MOST_LABELS]]
    if others := sum(count for _, count in ranked[MOST_LABELS:]):
        parts.append(f"{others} others")
    # Some labels have commas.
    return "; ".join(parts)


def summarise(frames: Iterable[Json]) -> list[str]:
    frame_count = frames_with_boxes = 0
    # A track's label may change, and its last rests on the most evidence.
    track_names: dict[int, str] = {}
    best_classes = []
    counts: Json = {}
    for frame in frames:
        frame_count += 1
        frames_with_boxes += bool(frame["objects"])
        for found in frame["objects"]:
            if "track_id" in found and not found.get("tentative"):
                track_names[found["track_id"]] = name_of(found)
        if frame.get("classes"):
            best_classes.append(name_of(frame["classes"][0]))
        counts = frame.get("counts", counts)

    lines = [f"Frames:    {frame_count}, {frames_with_boxes} with boxes"]
    if track_names:
        lines.append(f"Tracks:    {len(track_names)} ({commonest(track_names.values())})")
        # The demo's line is drawn downwards.
        left, right = (counts["crossings"][way] for way in ("forward", "backward"))
        lines.append(f"Crossings: {left + right} ({left} to the left, {right} to the right)")
    elif frames_with_boxes:
        lines.append("No box lasted long enough to be tracked, so nothing was counted.")
    else:
        lines.append("The model gave no boxes, so nothing was tracked or counted.")
    if best_classes:
        lines.append(f"Frames by their best class: {commonest(best_classes)}")
    return lines


if __name__ == "__main__":
    print("\n".join(summarise(map(json.loads, sys.stdin.buffer))))
