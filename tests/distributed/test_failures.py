"""A job ends as a whole, with a message, and can be resumed."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.fixtures import TINY
from support.programs import files_in, run
from support.ranks import (
    MPIRUN,
    log_of,
    needs_mpi,
    on_ranks,
    run_script,
    train_command,
    write_texts,
)

pytestmark = needs_mpi
LONG = "--max_steps 1500 --save_steps 100"


def processes_by_rank():
    """Those of the job in this folder."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").samefile("."):
                for variable in (process / "environ").read_bytes().split(b"\0"):
                    if variable.startswith(b"OMPI_COMM_WORLD_RANK="):
                        found[int(variable.partition(b"=")[2])] = int(process.name)
    return found


def signal_rank(launcher, rank, number):
    """Once there is a checkpoint. Returns what the job printed."""
    command = [*launcher, "-n", "2", *train_command("out", 3, LONG)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as job:
        while job.poll() is None and not list(Path("out").glob("checkpoint-*.h5")):
            time.sleep(0.002)
        os.kill(processes_by_rank()[rank], number)
        printed = job.communicate()[0].decode()
    assert job.returncode != 0 and not processes_by_rank()
    assert not Path("out/model.safetensors").exists()
    return printed


def assert_resumes_as_if_left_alone(launcher=MPIRUN):
    on_ranks(2, *train_command("out", 3, f"{LONG} --resume_from_checkpoint"), launcher=launcher)
    on_ranks(2, *train_command("whole", 3, LONG))
    assert files_in("out") == files_in("whole")


@pytest.mark.parametrize("rank", [0, 1])
def test_a_killed_rank_ends_the_job_and_the_resume_is_good(rank):
    assert f"process rank {rank}" in signal_rank(MPIRUN, rank, signal.SIGKILL)
    assert_resumes_as_if_left_alone()


def test_a_rank_that_is_asked_to_stop_has_all_stop_with_a_checkpoint():
    assert "Stopped after step" in signal_rank(MPIRUN, 1, signal.SIGTERM)
    assert_resumes_as_if_left_alone()


def test_a_rank_that_hangs_is_given_up_on(monkeypatch):
    monkeypatch.setenv("TAPEGRAD_RANK_TIMEOUT", "2")
    assert "have not answered for 2 seconds" in signal_rank(MPIRUN, 1, signal.SIGSTOP)


@pytest.fixture
def two_hosts():
    """A launcher for two network namespaces with host names of their own, joined by one link."""
    first, second = (f"tapegrad{os.getpid()}{x}" for x in "ab")
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", first]).returncode != 0:
        pytest.skip("no network namespace can be made here")
    with contextlib.ExitStack() as stack:
        stack.callback(run, "ip", "netns", "delete", first)
        run("ip", "netns", "add", second)
        stack.callback(run, "ip", "netns", "delete", second)
        run(*f"ip link add wire netns {first} type veth peer name wire netns {second}".split())
        for number, host in enumerate([first, second], 1):
            run(*f"ip -n {host} address add 192.0.2.{number}/24 dev wire".split())
            for link in "wire", "lo":
                run(*f"ip -n {host} link set {link} up".split())

        # mpirun starts its daemon on the second host through this, in place of ssh.
        agent = Path("enter").resolve()
        enter = f'exec ip netns exec {second} unshare -u sh -c "hostname second; $*"'
        agent.write_text(f"#!/bin/sh\nshift\n{enter}\n")
        agent.chmod(0o755)
        hosts = f"--host 192.0.2.1,192.0.2.2 --mca plm_rsh_agent {agent}".split()
        yield ["ip", "netns", "exec", first, *MPIRUN, *hosts]


def test_across_two_hosts_a_killed_rank_is_followed_by_a_good_resume(two_hosts):
    assert "process rank 1" in signal_rank(two_hosts, 1, signal.SIGKILL)
    assert_resumes_as_if_left_alone(two_hosts)
    sent = run(*two_hosts[:4], "cat", "/sys/class/net/wire/statistics/tx_bytes").stdout
    assert int(sent) > 1500 * Path("out/model.safetensors").stat().st_size / 2


def train_with(second_rank):
    """Rank 1 gets other flags, as if its host had other files."""
    first = train_command("out", 3)
    second = [second_rank.get(word, word) for word in first]
    return run(*MPIRUN, "-n", 1, *first, ":", "-n", 1, *second, status=1).stderr


def test_bad_input_on_one_rank_is_named_with_that_rank():
    Path("bad.csv").write_text("text,label\ngood,\n")
    assert "on rank 1: bad.csv:2" in train_with({"texts.csv": "bad.csv"})
    write_texts("other.csv", 24)
    assert "disagree on the tokenized training data" in train_with({"texts.csv": "other.csv"})
    assert "disagree on --learning_rate: 0.02 on rank 0, but 0.5" in train_with({"0.02": "0.5"})
    assert not files_in("out")


def test_what_strikes_all_ranks_is_said_once():
    on_ranks(1, *train_command("out", 3))
    kept = files_in("out")
    assert on_ranks(3, *train_command("out", 3), status=1).stderr.count("already holds") == 1
    assert files_in("out") == kept

    command = [x if x != "0.02" else "1e30" for x in train_command("wild", 3)]
    assert on_ranks(3, *command, status=1).stderr.count("not finite") == 1
    assert len(log_of("wild")) == 1 and not list(Path("wild").glob("*.h5"))


@pytest.mark.parametrize(
    ("on_rank_one", "message"),
    [
        ("raise KeyError('a bug')", "KeyError: 'a bug'"),
        ("sys.exit(0)", "rank 1 has ended, but this one still needs it"),
        ("dist.barrier()", "disagree on the call: all_reduce on rank 0, but barrier on rank 1"),
        ("dist.all_reduce([1, 2])", "disagree on the tensor"),
    ],
)
def test_a_python_rank_that_leaves_the_others_ends_the_job(on_rank_one, message):
    script = f"if rank == 1:\n    {on_rank_one}\ndist.all_reduce(1.0)"
    assert message in run_script(2, script, status=1).stderr


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"PMI_SIZE": "4", "PMI_RANK": "0"}, "4 processes were started, but Open MPI sees 1"),
        ({"SLURM_STEP_NUM_TASKS": "4"}, "use srun --mpi=pmix"),
    ],
)
def test_another_kind_of_launch_is_not_taken_for_separate_runs(variables, message):
    assert message in run(*train_command("out", 3), env=os.environ | variables, status=1).stderr


@pytest.mark.parametrize("ranks", [1, 2])
def test_sigterm_lets_finetune_write_a_checkpoint(ranks):
    script = f"""
import os, signal
def on_step(report):
    if report.step == 3 and rank == {ranks - 1}:
        os.kill(os.getpid(), signal.SIGTERM)
tg.finetune("{TINY}", "reviews.csv", output_dir="out", max_steps=99, callback=on_step)
"""
    run_script(ranks, script, status=-signal.SIGTERM if ranks == 1 else 128 + signal.SIGTERM)
    assert [path.name for path in Path("out").glob("*.h5")] == ["checkpoint-3.h5"]


def test_a_single_process_loads_no_mpi():
    script = "assert dist.all_reduce(2).item() == 2; print(open('/proc/self/maps').read())"
    mapped = run_script(1, script).stdout
    assert "libtapegrad" in mapped and "libmpi" not in mapped and "libnccl" not in mapped
