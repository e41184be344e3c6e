"""What `export`, `eval --scores-to` and `report --to` may replace."""

import errno
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fsspec
import pytest
from typer.testing import CliRunner

from ragenta.cli import app
from ragenta.schemas.errors import FatalError, InputError, TransientError
from ragenta.workers.storage.folder import Folder
from tests.ragenta.report.runs import railway, save_run

COMMANDS = {
    "export": "export {run} --format csv --to",
    "eval": "eval {run} --scores-to",
    "report": "report {run} --to",
}


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    answers, judgments = railway()
    save_run(Path("run"), answers, judgments)
    save_run(Path("other"), answers[:2])


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.service)])
def root(request):
    return "." if request.param == "folder" else request.getfixturevalue("bucket")


def write(command, to, *flags, run="run"):
    words = [*COMMANDS[command].format(run=run).split(), str(to), *flags]
    assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 0


def read(path):
    with fsspec.open(path) as file:
        return file.read()


def put(path, content):
    with fsspec.open(path, "wb") as file:
        file.write(content)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_users_file_is_replaced_only_with_overwrite(root, command):
    put(to := f"{root}/mine.html", b"<p>Mine</p>")
    with pytest.raises(InputError, match="--overwrite"):
        write(command, to)
    assert read(to) == b"<p>Mine</p>"
    write(command, to, "--overwrite")
    assert read(to) != b"<p>Mine</p>"


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_replaces_its_own_output(root, command, monkeypatch, tmp_path):
    write(command, to := f"{root}/output")
    first = read(to)
    write(command, to, run="other")
    assert read(to) != first
    # As on another machine.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "elsewhere"))
    write(command, to, run="other")


def test_an_edited_export_and_another_commands_output_are_kept(root):
    write("export", to := f"{root}/answers.csv")
    with pytest.raises(InputError, match="--overwrite"):
        write("eval", to)
    put(to, edited := read(to).replace(b"eleven", b"twelve"))
    with pytest.raises(InputError, match="--overwrite"):
        write("export", to)
    assert read(to) == edited


def test_an_input_is_kept_under_any_name_even_if_we_wrote_it():
    write("export", "earlier.csv", run="other")
    # The runs' question file.
    Path("questions.jsonl").symlink_to("earlier.csv")
    with pytest.raises(InputError, match="is an input"):
        write("export", "run/../earlier.csv")
    Path("gold.jsonl").write_text('{"id": 4, "answers": ["11"]}\n')
    with pytest.raises(InputError, match="is an input"):
        write("eval", "gold.jsonl", "--questions", "gold.jsonl")
    with pytest.raises(InputError, match="run's own files"):
        write("export", "run/answers.jsonl", "--overwrite")


@pytest.mark.parametrize("command", COMMANDS)
def test_a_link_and_a_mode_stay(command):
    Path("private").mkdir()
    (link := Path("latest")).symlink_to(real := Path("private/output"))
    write(command, link)
    real.chmod(0o600)
    first = real.read_bytes()
    write(command, link, run="other")
    assert link.is_symlink() and real.read_bytes() != first
    assert stat.S_IMODE(real.stat().st_mode) == 0o600 and [*real.parent.iterdir()] == [real]


def test_a_pipe_and_an_open_file_are_written_into():
    write("export", "plain.csv")
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as threads:
        received = threads.submit(Path("pipe").read_bytes)
        # Held open, so that the reader ends even if nothing is sent.
        with Path("pipe").open("wb"):
            write("export", "pipe")
        assert received.result() == read("plain.csv") and Path("pipe").is_fifo()

    with Path("log").open("wb", buffering=0) as log:
        log.write(b"before\n")
        write("export", f"/dev/fd/{log.fileno()}")
    assert read("log") == b"before\n" + read("plain.csv")


@pytest.mark.parametrize(
    ("number", "kind"),
    [(errno.EINVAL, FatalError), (errno.ENOSYS, FatalError), (errno.EBUSY, TransientError)],
)
def test_a_request_that_s3_will_never_accept_is_no_outage(number, kind):
    with pytest.raises(kind), Folder("s3://bucket/run").faults():
        raise OSError(number, os.strerror(number))
