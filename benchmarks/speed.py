"""One run at a time, beside the other engines."""

import math
import multiprocessing
import statistics
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial

import processor
from common import Array, Targets, agree, print_heading, print_row, relative_errors
from contenders import Command, Contender, Probe, Unable, Worker, lead, race
from models import GROUPS, Case
from peers import Mnn, Ncnn, OnnxRuntime, OpenVino, Peer

Peers = Sequence[type[Peer]]
MAIN_PEERS: Peers = (OnnxRuntime, OpenVino)
# How far results may lie from ONNX Runtime's exact ones, by their bits; see distance(). Rounding
# every product's operands to bfloat16 gives up to 0.06, and two right int8 engines differ by 0.13.
FARTHEST = {16: 0.15, 8: 0.25}


@dataclass
class Goal:
    """Our lead on a group, over the fastest of some peers."""

    group: str
    peers: Peers
    mean: float | None = None
    lowest: float | None = None
    lack: str | None = None


FLOAT32_GOALS = [
    Goal("five", MAIN_PEERS, mean=1.6, lowest=1),
    Goal("five", [Ncnn], mean=1),
    Goal("five", [Mnn], mean=1),
    Goal("others", MAIN_PEERS, mean=1.1),
    Goal("int8", [OnnxRuntime], lowest=1),
    Goal("corpus", MAIN_PEERS, lowest=1),
]
REDUCED_GOALS = [
    Goal("five", MAIN_PEERS, mean=1.25, lowest=1, lack=processor.lack_for_16_bits()),
    Goal("transformers", MAIN_PEERS, lowest=1, lack=processor.lack_for_16_bits()),
    Goal("nncf", [OpenVino], lowest=1.4),
]


@dataclass
class Result:
    model: str
    threads: int
    leads: dict[type[Peer], float]
    # Ours from ONNX Runtime, where rounding forbids a closer check.
    distance: float | None
    bits: int

    def lead_over(self, peers: Peers) -> float | None:
        """Over the fastest of those that ran."""
        return min((self.leads[peer] for peer in peers if peer in self.leads), default=None)


def bits_of(case: Case) -> int:
    """At `reduced`."""
    return 8 if case.quantised else 16


def distance(case: Case, actual: list[Array], expected: list[Array]) -> float:
    """The largest relative error, by the root of the mean square. In few bits, one rounding can
    move a single value far."""
    if len(actual) != len(expected) or any(a.size != b.size for a, b in zip(actual, expected)):
        return math.inf
    # ncnn has no batch axis.
    shaped = [values.reshape(like.shape) for values, like in zip(actual, expected)]
    errors = relative_errors(case.name, shaped, expected, order=2)
    return max(errors) if case.scores is None else errors[case.scores]


def exact_outputs(case: Case) -> list[Array]:
    with closing(Worker(partial(OnnxRuntime.load, case, 1))) as worker:
        return worker.outputs


def check_rounded(case: Case, outputs: list[Array], exact: list[Array]) -> str | None:
    """A peer that is far off, as when its sums saturate, is timed as it is shipped."""
    error = distance(case, outputs, exact)
    if math.isinf(error):
        raise Unable("its outputs are unlike ONNX Runtime's")
    return f"timed, although its error is {error:.2f}" if error > FARTHEST[bits_of(case)] else None


def time_case(case: Case, threads: int, reduced: bool, peers: Peers, rounds: int,
              notes: list[str]) -> Result:
    is_rounded = reduced or (case.quantised and not case.tolerance)
    exact = exact_outputs(case) if is_rounded else None
    inputs = list(case.inputs.values())
    with ExitStack() as stack:
        ours = stack.enter_context(closing(
            Command(case.file, inputs, case.cpu_flags(threads, "reduced")) if reduced else
            Probe("run", threads, case.file, *inputs)))
        able: dict[type[Peer], Contender] = {}
        for peer in peers:
            try:
                load = partial(peer.load, case, threads, defaults=reduced)
                worker = stack.enter_context(closing(Worker(load)))
                if exact is not None:
                    if remark := check_rounded(case, worker.outputs, exact):
                        notes.append(f"{peer.name} on {case.name}: {remark}.")
                elif not agree(ours.outputs, worker.outputs, case.tolerance):
                    if peer is OnnxRuntime or OnnxRuntime not in able:
                        raise RuntimeError(f"our outputs for {case.name} differ from {peer.name}'s")
                    raise Unable("its outputs differ from ONNX Runtime's and ours")
                able[peer] = worker
            except Unable as reason:
                notes.append(f"{peer.name} on {case.name}: {reason}.")
        mine, *others = race([ours, *able.values()], rounds)

    if reduced and OpenVino in able:
        notes.append(openvino_choices(case, threads))
    times = dict(zip(able, others))
    result = Result(case.name, threads, {peer: lead(mine, times[peer]) for peer in able},
                    None if exact is None else distance(case, ours.outputs, exact),
                    bits_of(case))
    ratio = result.lead_over(MAIN_PEERS)
    print_row(case.name, threads, f"{statistics.median(mine):.2f}",
              *(f"{statistics.median(times[peer]):.2f}" if peer in able else "–" for peer in peers),
              f"{ratio:.2f}×" if ratio else "–",
              "–" if result.distance is None else f"{result.distance:.1e}")
    return result


def judge(results: list[Result], precision: str, goal: Goal, targets: Targets) -> None:
    """Only if the whole group ran, against all of the peers."""
    group = GROUPS[goal.group]
    against = " or ".join(peer.name for peer in goal.peers)
    for threads in sorted({result.threads for result in results}):
        chosen = [r for r in results if r.model in group and r.threads == threads]
        if ({r.model for r in chosen} != set(group) or
                not all(any(peer in r.leads for r in chosen) for peer in goal.peers)):
            continue
        ratios = {r.model: ratio for r in chosen if (ratio := r.lead_over(goal.peers))}
        subject = f"{precision}, {goal.group}, threads={threads}"
        if goal.mean:
            targets.at_least(f"{subject}: geometric mean against {against}",
                             statistics.geometric_mean(ratios.values()), goal.mean)
        if goal.lowest:
            worst = min(ratios, key=ratios.__getitem__)
            targets.at_least(f"{subject}: lowest against {against} ({worst})", ratios[worst],
                             goal.lowest)


def openvino_choices(case: Case, threads: int) -> str:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as apart:
        choices = apart.submit(OpenVino.choices, case, threads).result()
    return f"Given threads={threads}, OpenVINO chose {choices}."


def measure(cases: list[Case], thread_counts: list[int], peers: Peers, rounds: int,
            targets: Targets, reduced: bool) -> None:
    """In float32, or ours at `precision=reduced` and the peers at their defaults."""
    print_heading("Speed at `reduced`, with the peers at their defaults" if reduced else "Speed",
                  f"Median milliseconds over {rounds} rounds. The ratio is to the faster of ONNX "
                  "Runtime and OpenVINO: its time over ours, as the median of the rounds. The "
                  "error is ours in 16 or 8 bits, against ONNX Runtime's exact results.",
                  ["Model", "Threads", "onnxinfer", *(peer.name for peer in peers), "Ratio",
                   "Error"])
    notes: list[str] = []
    if reduced and (lack := processor.lack_for_16_bits()):
        notes.append(f"This processor has {lack}, so **`reduced` is unmeasured**: these rows say "
                     "nothing about 16 bits.")
    results = [time_case(case, threads, reduced, peers, rounds, notes)
               for case in cases for threads in thread_counts]
    if notes:
        print("", *(f"- {note}" for note in dict.fromkeys(notes)), sep="\n")

    precision = "reduced" if reduced else "float32"
    for goal in REDUCED_GOALS if reduced else FLOAT32_GOALS:
        judge(results, precision, goal, targets.unless(goal.lack))
    for bits, most in FARTHEST.items():
        if errors := [r.distance for r in results if r.bits == bits and r.distance is not None]:
            targets.error_within(f"{precision}, {'int8' if bits == 8 else 'float'} models: largest "
                                 "error against ONNX Runtime", max(errors), most)
