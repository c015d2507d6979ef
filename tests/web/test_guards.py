"""What the server refuses."""

import io
import zipfile
import zlib
from base64 import urlsafe_b64encode

import pytest

import mdpkit as mk
from mdpkit.web import sources
from mdpkit.web.limits import MOST_FILE_BYTES, MOST_REQUEST_BYTES, MOST_UNZIPPED_BYTES


@pytest.mark.parametrize(("method", "path"), [("GET", "/"), ("POST", "/api/welcome")])
def test_only_its_own_host_and_origin_are_answered(server, method, path):
    def status(**headers):
        return server.request(method, path, "{}", **headers).status

    local = f"localhost:{server.port}"
    assert status() == status(host=local, origin=f"http://{local}") == 200
    for host in ("other.test", f"127.0.0.1.other.test:{server.port}", f"other.test:{server.port}", ""):
        assert status(host=host) == status(host=host, origin=f"http://{host}") == 403
    for origin in ("http://other.test", "null", "http://127.0.0.1", f"https://127.0.0.1:{server.port}"):
        assert status(origin=origin) == 403


def test_a_question_is_json_of_a_stated_and_limited_length(server):
    assert server.request("POST", "/api/scene", "{}", content_type="text/plain").status == 415
    assert server.request("POST", "/api/scene", content_length=str(MOST_REQUEST_BYTES + 1)).status == 413
    assert server.request("POST", "/api/scene", transfer_encoding="chunked").status == 411
    assert server.request("GET", "/api/scene").status == 405
    for body in ("", "[]", "{", "[" * 100_000):
        assert b"not a JSON object" in server.request("POST", "/api/scene", body).read()


def test_the_page_may_load_nothing_from_elsewhere(server):
    assert "default-src 'self'" in server.request("GET", "/").getheader("content-security-policy")


def test_no_path_in_a_request_is_read_or_written(server, tmp_path):
    mk.save(mk.example("courier"), path := tmp_path / "private.toml")
    for target in ("/../server.py", "/%2e%2e/server.py", "/boards/../../server.py", f"/{path}", "/words/"):
        assert server.request("GET", target).status == 404
    for route in ("scene", "solution", "download", "paint"):
        with pytest.raises(mk.ModelError, match="neither a built-in example nor a Gymnasium id"):
            server.ask(route, model=str(path))
    before = path.read_bytes()
    assert server.ask("scene", model=server.upload(str(path), "[grid]\nmap = 'x y'"))["model"]["states"] == ["x", "y"]
    assert path.read_bytes() == before


def test_a_request_cannot_name_a_module_to_import(server):
    with pytest.raises(mk.ModelError, match="neither"):
        server.ask("scene", model="json:Anything-v0")


def zipped_zeros():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("rewards.npy", bytes(MOST_UNZIPPED_BYTES + 1))
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("wide.toml", lambda: "[grid]\nmap = [7000, 7000]"),
        ("long.toml", lambda: f"[grid]\nmap = '{'.' * 60_000}'"),
        ("longer.toml", lambda: f"[grid]\nmap = '{'.' * 6_000_000}'"),
        ("zeros.npz", zipped_zeros),
    ],
)
def test_an_oversized_file_is_refused_before_it_is_built(server, monkeypatch, name, content):
    monkeypatch.setattr(sources, "find_model", None)
    with pytest.raises(mk.ModelError, match="takes up to"):
        server.upload(name, content())


@pytest.mark.parametrize(
    ("route", "question"),
    [
        ("scene", {"model": "treasure", "set": {"n": "5000"}}),
        ("scene", {"model": "x.csv:zip:" + urlsafe_b64encode(zlib.compress(bytes(2 * MOST_FILE_BYTES))).decode()}),
        ("backup", {"model": "courier", "method": "learning", "steps": 10**12}),
        ("cartpole-learn", {"steps": 10**12}),
        ("resize", {"model": "courier", "rows": 5000, "columns": 5000}),
    ],
)
def test_oversized_work_is_refused(server, route, question):
    with pytest.raises(mk.ModelError, match="takes up to"):
        server.ask(route, **question)


@pytest.mark.parametrize(
    ("route", "question", "message"),
    [
        ("scene", {"model": 3}, "'model' cannot be 3"),
        ("scene", {"model": "curier"}, "Did you mean 'courier'"),
        ("scene", {"model": "x.toml:zip:eJzLSM"}, "part of the link"),
        ("scene", {"model": "courier", "lang": "xx"}, "Unknown lang"),
        ("scene", {"model": "courier", "set": {"map": [9000, 9000]}}, "'map' cannot be"),
        ("scene", {"model": "courier", "set": {"terminal": "2"}}, "cannot set terminal"),
        ("scene", {"model": "courier", "set": {"failure": "2"}}, "from 0 to 1"),
        ("scene", {"model": "courier", "set": {"discount": "nan"}}, "discount"),
        ("paint", {"model": "bush-taxi"}, "Only a grid"),
        ("paint", {"model": "courier", "brush": "wall", "cells": [*range(6)]}, "no open cell"),
        ("paint", {"model": "courier", "cells": [[0]]}, "whole number"),
        ("open", {"name": "notes.pdf", "content": ""}, "not a model file"),
        ("open", {"name": "empty.toml", "content": ""}, "^empty.toml: "),
        ("open", {"name": "a.toml", "content": "é"}, "did not arrive whole"),
        ("paint", {"model": "sowing"}, "no model"),
        ("figure", {"marks": [{"kind": "text"}]}, "does not describe a figure"),
        ("cartpole-step", {"observation": [0, 0, 0, "x"]}, "four small numbers"),
    ],
)
def test_a_bad_question_gets_a_reason(server, route, question, message):
    with pytest.raises(mk.ModelError, match=message):
        server.ask(route, **question)
