"""Threads, signals and fork."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.fixtures import TEXTS, TINY

import tapegrad as tg


@pytest.fixture(autouse=True)
def ctrl_c_raises():
    """A shell starts background jobs with SIGINT ignored, and Python then leaves it so."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


def product():
    return (tg.ones(300, 300) @ tg.ones(300, 300)).sum().item()


def test_a_forked_child_can_compute_and_so_can_its_parent():
    tg.set_num_threads(2)
    expected = product()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(product).get(timeout=60) == expected
    assert product() == expected


def test_ctrl_c_ends_a_long_call_while_another_thread_runs():
    # Minutes of work in one call, and the thread that interrupts it needs the GIL.
    a = tg.ones(96, 100_000).expand(200_000, -1, -1)
    b = tg.ones(100_000, 16).expand(200_000, -1, -1)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        a @ b
    assert product() == 300**3


def test_ctrl_c_in_finetune_saves_a_checkpoint_first():
    def interrupt_soon(report):
        if report.step == 1:
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()

    with pytest.raises(KeyboardInterrupt):
        tg.finetune(
            TINY,
            "reviews.csv",
            output_dir="out",
            max_steps=10**8,
            save_steps=10**8,
            callback=interrupt_soon,
        )
    assert len(list(Path("out").glob("checkpoint-*.h5"))) == 1


def test_threads_share_one_model_for_inference():
    model = tg.models.AutoModelForSequenceClassification.from_pretrained(TINY)
    tokenizer, pipeline = tg.Tokenizer.from_pretrained(TINY), tg.Pipeline(TINY)

    def infer(i):
        texts = TEXTS[i % 9 :] * 20
        return model(**tokenizer(texts)).logits.tolist(), pipeline(texts)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(infer, range(24))) == [infer(i) for i in range(24)]


@pytest.mark.parametrize("size", [20, 2000])
def test_python_can_exit_while_a_daemon_thread_computes(size):
    script = f"""
import threading, time, tapegrad as tg
x = tg.ones({size}, {size})
def work():
    while True:
        x @ x
threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
