import importlib
import io
import random
import runpy
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from src import shop


def test_patches_hold_during_a_call():
    with mock.patch("src.shop.helper", return_value="fake"):
        assert shop.use_helper() == "fake"
    assert shop.use_helper() == "real"
    with mock.patch("random.randint", return_value=99):
        assert shop.roll() == 99
    with mock.patch("json.dumps", return_value="fake"):
        assert shop.as_json(1) == "fake"
    with mock.patch("builtins.open", mock.mock_open(read_data="text")):
        assert shop.read("anything") == "text"
    with mock.patch("builtins.input", return_value="Ada"), mock.patch("builtins.print") as printed:
        shop.greet()
    printed.assert_called_once_with("Hello,", "Ada")


def test_streams_are_the_tests(capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("Ada\n"))
    shop.greet()
    assert capsys.readouterr().out == "Name? Hello, Ada\n"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"a\nb")))
    assert shop.read_bytes() == (b"a\n", b"b")


def test_random_is_shared():
    random.seed(5)
    rolled = [shop.roll(), random.randint(1, 6), shop.roll()]
    random.seed(5)
    assert rolled == [random.randint(1, 6) for _ in range(3)]


def test_the_process_is_alike(monkeypatch):
    monkeypatch.setenv("SHOP", "open")
    monkeypatch.setattr("sys.argv", ["shop.py", "-v"])
    monkeypatch.setattr("time.time", lambda: 7)
    with pytest.warns(DeprecationWarning, match="old"):
        assert shop.surroundings() == ("open", ["-v"], 7)


def test_files_are_shared(tmp_path, monkeypatch):
    assert shop.read(Path(__file__).parent / "data" / "words.txt").split()[0] == "one"
    assert shop.read("prices.txt").split() == ["tea", "3"]
    for text in "ab", "cd":
        (tmp_path / "in.txt").write_text(text)
        assert shop.read(str(tmp_path / "in.txt")) == text
    monkeypatch.chdir(tmp_path)
    shop.save("out.txt", "saved")
    assert (tmp_path / "out.txt").read_text() == "saved"


def test_a_script_can_be_run(capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("1 2"))
    monkeypatch.setattr("sys.argv", ["shop.py"])
    with pytest.raises(SystemExit) as raised:
        runpy.run_path("src/shop.py", run_name="__main__")
    assert (raised.value.code, capsys.readouterr().out) == (3, "3\n")
    command = [sys.executable, "src/shop.py", "4"]
    done = subprocess.run(command, input="5", text=True, capture_output=True)
    assert (done.returncode, done.stdout) == (3, "9\n")


def test_a_module_can_be_reloaded():
    shop.LIMIT = 0
    assert importlib.reload(shop).LIMIT == 5
    assert "class Account" in Path(shop.__file__).read_text()
