"""Downloads are tested only against a server that the test starts."""

import gzip
import hashlib
import io
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from multifair.core.errors import InputError
from multifair.datasets import sources

CONTENT = b"a,b\r\n" + b"1,2\r\n" * 1000
COPY = CONTENT.replace(b"2", b"2.0")


def zipped(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("notes.txt", "about")
        archive.writestr(name, content)
    return buffer.getvalue()


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        if self.server.length:
            self.send_header("Content-Length", str(self.server.length))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *args):
        pass


@pytest.fixture
def cached(tmp_path, monkeypatch):
    monkeypatch.delenv("MULTIFAIR_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(sources, "SOURCES", {})
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    return tmp_path / "cache" / "raw" / "set" / "table.csv"


def register(port, file="table.csv"):
    hashes = (hashlib.sha256(content).hexdigest() for content in (CONTENT, COPY))
    source = sources.Source(f"http://127.0.0.1:{port}/{file}", *hashes)
    sources.SOURCES["set/table.csv"] = source
    return source.url


def read(folder=None):
    return sources.open_raw("set/table.csv", folder).read()


@pytest.fixture
def server(cached):
    with HTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.requests, server.status, server.body, server.length = 0, 200, CONTENT, None
        register(server.server_port)
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.mark.parametrize(
    ("file", "body"),
    [("table.csv", CONTENT), ("all.zip", zipped("table.csv", CONTENT))],
    ids=["plain", "zip"],
)
def test_a_file_is_downloaded_once(server, cached, file, body):
    register(server.server_port, file)
    server.body = body
    assert read() == read() == cached.read_bytes() == CONTENT
    assert server.requests == 1
    assert list(cached.parent.iterdir()) == [cached]


@pytest.mark.parametrize(
    ("file", "fault"),
    [
        ("table.csv", {"body": CONTENT[:2000], "length": len(CONTENT)}),
        ("table.csv", {"body": CONTENT[:2000]}),
        ("table.csv", {"status": 404}),
        ("all.zip", {"body": zipped("table.csv", CONTENT)[:100]}),
        ("all.zip", {"body": zipped("other.csv", CONTENT)}),
        ("all.zip", {"body": zipped("table.csv", b"changed")}),
    ],
    ids=["cut off", "cut off unannounced", "gone", "zip cut off", "zip lacks it", "zip changed"],
)
def test_a_failed_download_leaves_nothing_and_can_be_repeated(server, cached, file, fault):
    url = register(server.server_port, file)
    vars(server).update(fault)
    with pytest.raises(InputError) as error:
        read()
    assert url in str(error.value)
    assert str(cached) in str(error.value)
    assert list(cached.parent.iterdir()) == []

    server.status, server.length = 200, None
    server.body = zipped("table.csv", CONTENT) if file == "all.zip" else CONTENT
    assert read() == CONTENT


def test_offline_the_error_says_what_to_do_and_that_works(cached):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = register(not_listening.getsockname()[1], "all.zip")
        with pytest.raises(InputError) as error:
            read()
        assert f"{url}, take table.csv out of it, and save it as {cached}" in str(error.value)
        cached.write_bytes(CONTENT)
        assert read() == CONTENT


def test_a_damaged_cache_is_replaced(server, cached):
    read()
    cached.write_bytes(CONTENT[:10])
    assert read() == CONTENT
    assert server.requests == 2


@pytest.mark.parametrize("content", [CONTENT, COPY], ids=["original", "known copy"])
@pytest.mark.parametrize(("suffix", "pack"), [("", bytes), (".gz", gzip.compress)])
def test_a_data_folder_replaces_the_download(server, tmp_path, monkeypatch, content, suffix, pack):
    (tmp_path / "raw/set").mkdir(parents=True)
    (tmp_path / f"raw/set/table.csv{suffix}").write_bytes(pack(content))
    monkeypatch.setenv("MULTIFAIR_DATA", str(tmp_path))
    assert read() == content
    monkeypatch.setenv("MULTIFAIR_DATA", str(tmp_path / "elsewhere"))
    assert read(tmp_path) == content
    assert server.requests == 0


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("table.csv", CONTENT[:50], "cut short or altered"),
        ("table.csv.gz", gzip.compress(CONTENT)[:30], "cut short or altered"),
        ("other.csv", b"", "has no raw/set/table.csv"),
    ],
    ids=["cut", "cut gzip", "absent"],
)
def test_a_faulty_data_folder_is_reported_and_left_alone(server, tmp_path, file, content, message):
    path = tmp_path / "raw/set" / file
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [content]
    assert server.requests == 0
