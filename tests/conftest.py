from pathlib import Path

import pytest
from support.fixtures import REVIEWS


def pytest_addoption(parser):
    parser.addoption("--stress", action="store_true", help="try every case, not a sample")


@pytest.fixture
def stress(request):
    return request.config.getoption("stress")


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """Each test runs in a new folder that holds reviews.csv, offline and with no cached model."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    Path("reviews.csv").write_text("text,label\n" + "".join(f"{t},{y}\n" for t, y in REVIEWS))
