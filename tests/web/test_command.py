"""`mdpkit workbench`."""

import json
import os
import signal
import subprocess
import sys
from urllib.request import ProxyHandler, Request, build_opener

import pytest

import mdpkit as mk
from mdpkit.cli import main
from mdpkit.web.opening import opening
from mdpkit.web.variants import Variant

pytest.importorskip("starlette", reason="the web extra is not installed")


def post(address, **question):
    request = Request(address, json.dumps(question).encode(), {"Content-Type": "application/json"})
    return build_opener(ProxyHandler({})).open(request)


def test_it_prints_its_address_opens_it_and_stops_on_ctrl_c_even_in_a_job(tmp_path):
    (browser := tmp_path / "browser").write_text('#!/bin/sh\necho "opened $1"\n')
    browser.chmod(0o755)
    command = [sys.executable, "-c", "import sys, mdpkit.cli; sys.exit(mdpkit.cli.main())", "workbench", "courier"]
    options = {"env": os.environ | {"BROWSER": str(browser)}, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*command, "--port", "0", "--discount", "1/2"], text=True, **options) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            assert process.stdout.readline() == f"opened {address}\n"
            reply = json.loads(post(f"{address}api/welcome").read().splitlines()[-1])["reply"]
            assert reply["opening"] == {"model": "courier", "set": {"discount": "0.5"}}
            long_job = post(f"{address}api/cartpole-learn", algorithm="dyna-q", steps=10**8)
            assert "share" in json.loads(long_job.readline())
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 0


def test_faults_are_reported_before_it_starts(server, capsys):
    for arguments, message in [
        (["--port", str(server.port)], "is in use"),
        (["--port", "70000"], "from 0 to 65535"),
        (["missing.toml"], "No such file"),
        (["courier", "--set", "sucess=1"], "Did you mean 'success'"),
        (["treasure", "--set", "n=300"], "takes up to 50,000 states"),
    ]:
        assert main(["workbench", "--no-browser", *arguments]) == 1
        assert message in capsys.readouterr().err


def test_it_takes_a_free_port_if_the_usual_one_is_in_use(server, monkeypatch):
    from mdpkit.web.local.server import listen

    monkeypatch.setattr("mdpkit.web.local.server.USUAL_PORT", server.port)
    with listen(None) as listener:
        host, port = listener.getsockname()
    assert host == "127.0.0.1"
    assert port != server.port


def test_without_the_extra_it_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert main(["workbench"]) == 1
    assert "[web]" in capsys.readouterr().err


@pytest.mark.parametrize(
    "changes", [{}, {"success": 0.7, "start": "d"}, {"terminal.M": 2, "slip": "none"}, {"terminal": {"H": 3}}]
)
def test_the_page_opens_with_the_model_that_the_options_describe(tmp_path, changes):
    mk.save(mk.example("courier"), path := tmp_path / "mine.toml")
    wanted = mk.example("courier", **changes)
    for name, encoding in (("courier", "utf-8"), (str(path), "utf-8"), (str(path), "cp1252")):
        found = opening(name, changes, encoding)
        mdp = Variant(found["model"], tuple(found.get("set", {}).items())).mdp
        assert (list(mdp.transitions()), mdp.start) == (list(wanted.transitions()), wanted.start)


def test_it_opens_a_model_checkers_file(tmp_path):
    mk.save(taxi := mk.example("bush-taxi"), tmp_path / "taxi.umb")
    settings = opening(str(tmp_path / "taxi.umb"), {"discount": 0.5}, "utf-8")
    assert mk.solve(Variant(settings["model"]).mdp).start_value == mk.solve(taxi.with_discount(0.5)).start_value
