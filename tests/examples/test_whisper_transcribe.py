import json
from pathlib import Path

import pytest
from support.fixtures import TINY_WHISPER, TRANSCRIBE
from support.programs import run
from support.whisper_cases import sound, write_wav

import tapegrad as tg


def transcribe(*arguments, **options):
    return run(TRANSCRIBE, "--model_name_or_path", TINY_WHISPER, *arguments, **options)


@pytest.fixture(autouse=True)
def recordings(workplace):
    write_wav("short.wav", sound(0.8))
    write_wav("long.wav", sound(3.3, rate=44100), 44100, channels=2)


@pytest.mark.parametrize("beams", [1, 3])
def test_each_file_gets_one_line_at_any_thread_count(beams):
    texts = map(tg.Transcriber(TINY_WHISPER, num_beams=beams), ["short.wav", "long.wav"])
    expected = "".join(" ".join(one.text.split(" ")) + "\n" for one in texts)
    outputs = {
        transcribe("--num_beams", beams, "--threads", threads, "short.wav", "long.wav").stdout
        for threads in (1, 3)
    }
    assert [output.count("\n") for output in outputs] == [2]
    assert outputs.pop().split() == expected.replace("\x18", r"\u0018").split()


def test_timestamps_come_as_json():
    line = json.loads(transcribe("--timestamps", "--language", "German", "long.wav").stdout)
    transcript = tg.Transcriber(TINY_WHISPER, language="de")("long.wav")
    segments = [segment._asdict() for segment in transcript.segments]
    assert line == {"file": "long.wav", **vars(transcript), "segments": segments}


def test_standard_input_is_a_recording_too():
    with Path("short.wav").open("rb") as file:
        assert transcribe("-", stdin=file).stdout == transcribe("short.wav").stdout


def test_an_unreadable_file_is_named_and_the_others_keep_their_lines():
    result = transcribe("reviews.csv", "short.wav", "missing.wav", status=1)
    assert result.stdout == "\n" + transcribe("short.wav").stdout + "\n"
    assert "reviews.csv" in result.stderr and "missing.wav" in result.stderr


def test_wrong_flags_have_their_own_status():
    assert "audio is required" in transcribe(status=2).stderr
    assert "num_beams" in transcribe("--num_beams", 0, "short.wav", status=2).stderr
