"""Results as Markdown tables and as a chart."""

from collections.abc import Iterable
from pathlib import Path
from statistics import median

from measure import Result


def speed_table(results: Iterable[Result]) -> str:
    rows = []
    for result in results:
        times = {engine: _time(median(seconds)) for engine, seconds in result.seconds.items()}
        ratio = ""
        if result.peers():
            ratios = result.ratios(result.peers()[0])
            ratio = f"**{median(ratios):.2f}** ({min(ratios):.2f} to {max(ratios):.2f})"
        rows.append(
            [
                result.title,
                times["tapegrad"],
                ", ".join(f"{peer} {times[peer]}" for peer in result.peers()),
                ratio,
                f"{result.target:g}" if result.target else "",
                f"{median(result.peak_shares):.0%}" if result.peak_shares else "",
            ]
        )
    return table(["Work", "tapegrad", "Peers", "Over the fastest", "Target", "Of FMA peak"], rows)


def memory_table(results: Iterable[Result]) -> str:
    rows = []
    for result in (result for result in results if result.peak_bytes):
        ours = result.peak_bytes["tapegrad"]
        theirs = min((result.peak_bytes[peer] for peer in result.peers()), default=None)
        beside = [f"{theirs / 1e9:.2f} GB", f"{ours / theirs:.2f}"] if theirs else ["", ""]
        rows.append([result.title, f"{ours / 1e9:.2f} GB", *beside, f"{result.arena_ratio:.3f}"])
    return table(["Work", "Peak memory", "Smallest peer", "Ratio", "Arena / peak live"], rows)


def draw_chart(results: Iterable[Result], path: Path) -> None:
    """Our time as a share of the fastest peer's."""
    from matplotlib import pyplot, ticker

    shown = [result for result in results if result.target and result.peers()]
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tapegrad", "font.size": 10})
    figure, axes = pyplot.subplots(figsize=(8, 1 + 0.42 * len(shown)), layout="constrained")
    for row, result in enumerate(shown):
        peer = result.peers()[0]
        ratio = median(result.ratios(peer))
        axes.barh(row, 1, height=0.7, color="#dcdcdc")
        axes.barh(row, 1 / ratio, height=0.7, color="#2b6cb0")
        axes.text(1.02, row, f"{ratio:.2f}x {peer}", va="center")
    axes.set_yticks(range(len(shown)), [result.title for result in shown])
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.set_xlabel("tapegrad's time, as a share of the fastest peer's")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)
    figure.savefig(path, metadata={"Date": None})


def _time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
