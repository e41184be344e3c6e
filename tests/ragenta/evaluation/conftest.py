import sys

import pytest

from ragenta.cli import main


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs a command in this process. Gives its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["ragenta", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return call
