"""One run at a time, beside the other engines."""

import statistics
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial

from common import Targets, agree, print_heading, print_row
from contenders import Contender, Probe, Unable, Worker, lead, race
from models import GROUPS, Case
from peers import Mnn, Ncnn, OnnxRuntime, OpenVino, Peer

Peers = Sequence[type[Peer]]
MAIN_PEERS: Peers = (OnnxRuntime, OpenVino)
MEAN_TARGETS: list[tuple[str, Peers, float]] = [
    ("five", MAIN_PEERS, 1.35), ("five", [Ncnn], 1), ("five", [Mnn], 1), ("others", MAIN_PEERS, 1.1)
]


@dataclass
class Result:
    model: str
    threads: int
    leads: dict[type[Peer], float]

    def lead_over(self, peers: Peers) -> float | None:
        """Over the fastest of those that ran."""
        return min((self.leads[peer] for peer in peers if peer in self.leads), default=None)


def time_case(case: Case, threads: int, peers: Peers, rounds: int, notes: list[str]) -> Result:
    with ExitStack() as stack:
        ours = stack.enter_context(closing(Probe("run", threads, case.file, *case.inputs.values())))
        able: dict[type[Peer], Contender] = {}
        for peer in peers:
            try:
                worker = stack.enter_context(closing(Worker(partial(peer.load, case, threads))))
                if agree(ours.outputs, worker.outputs, case.tolerance):
                    able[peer] = worker
                elif peer is OnnxRuntime or OnnxRuntime not in able:
                    raise RuntimeError(f"our outputs for {case.name} differ from {peer.name}'s")
                else:
                    raise Unable("its outputs differ from ONNX Runtime's and ours")
            except Unable as reason:
                notes.append(f"{peer.name} on {case.name}: {reason}.")
        mine, *others = race([ours, *able.values()], rounds)

    times = dict(zip(able, others))
    result = Result(case.name, threads, {peer: lead(mine, times[peer]) for peer in able})
    ratio = result.lead_over(MAIN_PEERS)
    print_row(case.name, threads, f"{statistics.median(mine):.2f}",
              *(f"{statistics.median(times[peer]):.2f}" if peer in able else "–" for peer in peers),
              f"{ratio:.2f}×" if ratio else "–")
    return result


def judge(results: list[Result], targets: Targets, floor: float | None) -> None:
    def leads(group: Sequence[str], peers: Peers, threads: int | None = None) -> list[float]:
        """None unless the whole group ran, against all of the peers."""
        chosen = [r for r in results if r.model in group and threads in (None, r.threads)]
        whole = ({r.model for r in chosen} == set(group) and
                 all(any(peer in r.leads for r in chosen) for peer in peers))
        return [ratio for r in chosen if whole and (ratio := r.lead_over(peers))]

    for group, peers, least in MEAN_TARGETS:
        names = " or ".join(peer.name for peer in peers)
        for threads in sorted({result.threads for result in results}):
            if ratios := leads(GROUPS[group], peers, threads):
                targets.at_least(f"{group}, threads={threads}: geometric mean against {names}",
                                 statistics.geometric_mean(ratios), least)
    if ratios := leads(GROUPS["five"], MAIN_PEERS):
        targets.at_least("five: lowest against ONNX Runtime or OpenVINO", min(ratios), 1)
    if ratios := leads(GROUPS["int8"], [OnnxRuntime]):
        targets.at_least("int8: lowest against ONNX Runtime", min(ratios), 1)
    if floor and (ratios := leads([result.model for result in results], [OnnxRuntime])):
        targets.at_least("all: lowest against ONNX Runtime", min(ratios), floor)


def measure(cases: list[Case], thread_counts: list[int], peers: Peers, rounds: int,
            targets: Targets, floor: float | None) -> None:
    print_heading("Speed", f"Median milliseconds over {rounds} rounds. The ratio is to the faster "
                  "of ONNX Runtime and OpenVINO: its time over ours, as the median of the rounds.",
                  ["Model", "Threads", "onnxinfer", *(peer.name for peer in peers), "Ratio"])
    notes: list[str] = []
    results = [time_case(case, threads, peers, rounds, notes)
               for case in cases for threads in thread_counts]
    if notes:
        print("", *(f"- {note}" for note in dict.fromkeys(notes)), sep="\n")
    judge(results, targets, floor)
