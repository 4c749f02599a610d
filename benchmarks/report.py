"""Results as Markdown tables and as a chart."""

from collections.abc import Iterable
from pathlib import Path
from statistics import median

from measure import Result
from workloads import precision_of


def speed_table(results: Iterable[Result]) -> str:
    """A row for each of our precisions."""
    rows = []
    for result in results:
        for ours in result.ours():
            peer, ratio = "", ""
            for fastest in result.peers(ours)[:1]:
                ratios = result.ratios(ours, fastest)
                peer = f"{fastest} {_time_and_error(result, fastest)}"
                ratio = f"**{median(ratios):.2f}** ({min(ratios):.2f} to {max(ratios):.2f})"
            precision = precision_of(ours)
            target = f"{result.targets[precision]:g}" if precision in result.targets else ""
            rows.append(
                [result.title, precision, _time_and_error(result, ours), peer, ratio, target]
            )
    return table(["Work", "Precision", "tapegrad (error)", "Fastest peer", "Ratio", "Target"], rows)


def peer_table(results: Iterable[Result]) -> str:
    rows = []
    for result in results:
        if peers := result.peers(result.ours()[-1]):
            rows.append(
                [result.title, ", ".join(f"{one} {_time_and_error(result, one)}" for one in peers)]
            )
    return table(["Work", "Every peer (error)"], rows)


def memory_table(results: Iterable[Result]) -> str:
    rows = []
    for result in (result for result in results if result.peak_bytes):
        ours = ", ".join(
            f"{precision_of(one)} {result.peak_bytes[one] / 1e9:.2f} GB" for one in result.ours()
        )
        peer = min(result.peers(result.ours()[-1]), key=result.peak_bytes.__getitem__, default=None)
        theirs = f"{peer} {result.peak_bytes[peer] / 1e9:.2f} GB" if peer else ""
        rows.append([result.title, ours, theirs, f"{result.arena_ratio:.3f}"])
    return table(["Work", "Peak memory", "Smallest peer", "Arena / peak live"], rows)


def draw_chart(results: Iterable[Result], path: Path) -> None:
    """Our time as a share of the fastest peer's."""
    from matplotlib import pyplot, ticker

    shown = [
        (result, ours)
        for result in results
        for ours in result.ours()
        if precision_of(ours) in result.targets and result.peers(ours)
    ]
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tapegrad", "font.size": 10})
    figure, axes = pyplot.subplots(figsize=(8, 1 + 0.42 * len(shown)), layout="constrained")
    for row, (result, ours) in enumerate(shown):
        peer = result.peers(ours)[0]
        ratio = median(result.ratios(ours, peer))
        axes.barh(row, 1, height=0.7, color="#dcdcdc")
        axes.barh(row, 1 / ratio, height=0.7, color="#2b6cb0")
        axes.text(1.02, row, f"{ratio:.2f}x {peer}", va="center")
    axes.set_yticks(
        range(len(shown)), [f"{one.title}, {precision_of(ours)}" for one, ours in shown]
    )
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.set_xlabel("tapegrad's time, as a share of the fastest peer's")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)
    figure.savefig(path, metadata={"Date": None})


def _time_and_error(result: Result, engine: str) -> str:
    error = result.errors.get(engine)
    return _time(median(result.seconds[engine])) + (f" ({error:.0e})" if error else "")


def _time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
