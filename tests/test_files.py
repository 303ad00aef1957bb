import os
import resource
import stat
from contextlib import contextmanager

import pytest

import playground as pg
from playground.cli import commands, main
from playground.files import write_whole
from tests.support import ROOT, saying


@contextmanager
def full_disk():
    """No file may grow past 100 bytes. Python ignores the signal, so the write fails as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("name", ["run.html", "run.json"])
def test_a_full_disk_leaves_the_earlier_file_as_it_was(name, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(commands, "load", lambda name, dtype: saying(["a"]))
    (tmp_path / name).write_text("earlier")
    with full_disk():
        status = main(["generate", ">", "--out", str(tmp_path / name)])
    assert (status, "can't be saved" in capsys.readouterr().err) == (1, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "earlier"}


def test_a_file_keeps_its_mode_and_a_link_stays_a_link(tmp_path):
    (tmp_path / "own").touch(0o600)
    (tmp_path / "link").symlink_to("own")
    write_whole(tmp_path / "link", "é")
    assert ((tmp_path / "link").is_symlink(), (tmp_path / "own").read_bytes()) == (True, "é".encode())
    assert stat.S_IMODE((tmp_path / "own").stat().st_mode) == 0o600


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_whole(tmp_path / "pipe", "text")
    assert os.read(reader, 9) == b"text"
    os.close(reader)


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(pg.PlaygroundError, match="can't be saved"):
        write_whole(tmp_path, "text")


def test_nothing_else_writes_a_whole_file():
    sources = (ROOT / "playground").rglob("*.py")
    assert [path.name for path in sources if ".write_text(" in (s := path.read_text()) or ".write_bytes(" in s] == [
        "files.py"
    ]
