"""A stand-in for the Hugging Face Hub, with its redirects, paging and gating, and with faults on demand.

As a program it serves FOLDER as org/model on ADDRESS, and prints what it has sent after each file.
"""

import hashlib
import json
import re
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path, PurePosixPath
from typing import Any, Literal
from urllib.parse import parse_qs, quote, unquote, urlsplit

_LFS_BYTES = 1_000_000
_CHUNK_BYTES = 1 << 18
_HOLD_SECONDS = 120

# Each spoils one download: a 429, a body that ends halfway, a wrong first byte, or a pause halfway.
Fault = Literal["busy", "cut", "wrong", "hold"]


@dataclass(frozen=True)
class Commit:
    folder: Path
    entries: dict[str, dict[str, Any]]


@dataclass
class Repository:
    commits: dict[str, Commit] = field(default_factory=dict)
    branches: dict[str, str] = field(default_factory=dict)
    token: str = ""  # Needed for its files, and for its listing too if it is private.
    is_private: bool = False


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    authorization: str
    range: str


def _describe(path: Path, name: str) -> dict[str, Any]:
    if path.is_dir():
        return {"type": "directory", "path": name, "oid": "0" * 40, "size": 0}
    content = path.read_bytes()
    entry: dict[str, Any] = {"type": "file", "path": name, "size": len(content)}
    if len(content) >= _LFS_BYTES:
        digest = hashlib.sha256(content).hexdigest()
        entry |= {"lfs": {"oid": digest, "size": len(content), "pointerSize": 134}, "xetHash": digest[::-1]}
        content = digest.encode()  # Git holds a pointer.
    return entry | {"oid": hashlib.sha1(f"blob {len(content)}\0".encode() + content).hexdigest()}


class HubOrigin:
    """Large files are redirected to a second port, which stands for the hub's content network."""

    def __init__(self, address: str = "127.0.0.1") -> None:
        self.repositories: dict[str, Repository] = {}  # By "models/OWNER/NAME".
        self.faults: list[Fault] = []
        self.page_entries = 1000
        self.bytes_a_second: float | None = None
        self.is_down = False
        self.requests: list[Request] = []
        self.redirected: list[Request] = []
        self.sent_bytes = 0  # Of files.
        self.is_holding = threading.Event()
        self.may_go_on = threading.Event()
        self.lock = threading.Lock()
        self.servers = [_Server(address, self, handler) for handler in (_Hub, _ContentNetwork)]
        self.url, self.content_url = (f"http://{address}:{server.server_port}" for server in self.servers)
        for server in self.servers:
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        self.may_go_on.set()
        for server in self.servers:
            server.shutdown()
            server.server_close()

    def commit(self, name: str, folder: Path, branch: str = "main") -> str:
        names = sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))
        commit = Commit(folder, {each: _describe(folder / each, each) for each in names})
        commit_id = hashlib.sha1(json.dumps([name, commit.entries]).encode()).hexdigest()
        repository = self.repositories.setdefault(name, Repository())
        repository.commits[commit_id] = commit
        repository.branches[branch] = commit_id
        return commit_id

    def on_file_sent(self) -> None:
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, address: str, origin: HubOrigin, handler: type["_Handler"]) -> None:
        super().__init__((address, 0), handler)
        self.origin = origin

    def server_bind(self) -> None:
        # Without the base class's lookup of a name, which a test network cannot answer.
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def answer(self, origin: HubOrigin, request: Request) -> None:
        raise NotImplementedError

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        headers = (self.headers.get(name, "") for name in ("Authorization", "Range"))
        if self.server.origin.is_down:
            self.close_connection = True
        else:
            self.answer(self.server.origin, Request(self.command, self.path, *headers))

    def do_HEAD(self) -> None:
        self.do_GET()

    def log_message(self, *_: object) -> None:
        pass

    def send_head(self, status: int, length: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(length)}).items():
            self.send_header(name, value)
        self.end_headers()

    def send_json(self, body: object, headers: dict[str, str], status: int = 200) -> None:
        text = json.dumps(body).encode()
        self.send_head(status, len(text), headers)
        if self.command == "GET":
            self.wfile.write(text)

    def refuse(self, status: int, code: str) -> None:
        self.send_json({"error": code}, {"X-Error-Code": code, "X-Error-Message": code}, status)

    def send_file(self, path: Path, headers: dict[str, str], fault: Fault | None = None) -> None:
        origin = self.server.origin
        size = path.stat().st_size
        start, end, status = 0, size, 200
        if wanted := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            start, end, status = int(wanted[1]), min(size, int(wanted[2] or size) + 1), 206
            headers = headers | {"Content-Range": f"bytes {start}-{end - 1}/{size}"}
        self.send_head(status, end - start, headers)
        if self.command == "HEAD":
            return
        with path.open("rb") as file:
            file.seek(start)
            for offset in range(start, end, _CHUNK_BYTES):
                if fault == "cut" and offset >= (start + end) // 2:
                    self.close_connection = True
                    return
                if fault == "hold" and offset >= (start + end) // 2:
                    origin.is_holding.set()
                    origin.may_go_on.wait(_HOLD_SECONDS)
                chunk = file.read(min(_CHUNK_BYTES, end - offset))
                if fault == "wrong" and offset == start:
                    chunk = bytes([chunk[0] ^ 1]) + chunk[1:]
                with origin.lock:
                    origin.sent_bytes += len(chunk)
                self.wfile.write(chunk)
                if origin.bytes_a_second:
                    time.sleep(len(chunk) / origin.bytes_a_second)
        origin.on_file_sent()


class _Hub(_Handler):
    _API = re.compile(r"/api/(\w+/[^/]+/[^/]+)(?:/(revision|tree)/([^/]+)(?:/(.*))?)?")
    _FILE = re.compile(r"/(datasets/)?([^/]+/[^/]+)/resolve/([^/]+)/(.+)")

    def answer(self, origin: HubOrigin, request: Request) -> None:
        origin.requests.append(request)
        path = urlsplit(self.path).path
        if api := self._API.fullmatch(path):
            name, verb, revision, inner = api[1], api[2] or "revision", api[3] or "main", api[4] or ""
        elif file := self._FILE.fullmatch(path):
            name, verb, revision, inner = (file[1] or "models/") + file[2], "resolve", file[3], file[4]
        else:
            return self.refuse(404, "NoSuchRoute")
        repository = origin.repositories.get(name)
        is_allowed = repository and (
            not repository.token or request.authorization == f"Bearer {repository.token}"
        )
        if not repository or (repository.is_private and not is_allowed):
            return self.refuse(401, "RepoNotFound")
        commit_id = repository.branches.get(unquote(revision), revision)
        if commit_id not in repository.commits:
            return self.refuse(404, "RevisionNotFound")
        if verb == "revision":
            return self._send_info(name, repository, commit_id)
        if verb == "tree":
            return self._send_tree(repository.commits[commit_id], unquote(inner))
        if not is_allowed:
            return self.refuse(401, "GatedRepo")
        return self._resolve(name, repository, commit_id, unquote(inner))

    def _send_info(self, name: str, repository: Repository, commit_id: str) -> None:
        entries = repository.commits[commit_id].entries
        info = {
            "id": name.partition("/")[2],
            "sha": commit_id,
            "private": repository.is_private,
            "gated": "auto" if repository.token and not repository.is_private else False,
            "siblings": [{"rfilename": path} for path, entry in entries.items() if entry["type"] == "file"],
        }
        self.send_json(info, {})

    def _send_tree(self, commit: Commit, folder: str) -> None:
        origin, url = self.server.origin, urlsplit(self.path)
        query = {key: values[0].lower() for key, values in parse_qs(url.query).items()}
        depth = None if query.get("recursive") == "true" else 1
        entries = [
            entry
            for path, entry in commit.entries.items()
            if PurePosixPath(folder) in list(PurePosixPath(path).parents)[:depth]
        ]
        start = int(query.get("cursor", 0))
        end = start + origin.page_entries
        following = f"{origin.url}{url.path}?recursive={query.get('recursive')}&cursor={end}"
        self.send_json(
            entries[start:end], {"Link": f'<{following}>; rel="next"'} if end < len(entries) else {}
        )

    def _resolve(self, name: str, repository: Repository, commit_id: str, path: str) -> None:
        commit = repository.commits[commit_id]
        entry = commit.entries.get(path)
        if not entry or entry["type"] != "file":
            return self.refuse(404, "EntryNotFound")
        headers = {"X-Repo-Commit": commit_id}
        if "lfs" not in entry:
            return self.send_file(commit.folder / path, headers | {"ETag": f'"{entry["oid"]}"'})
        headers |= {
            "Location": f"{self.server.origin.content_url}/{name}/{commit_id}/{quote(path)}?signature=s3cr3t",
            "X-Linked-Etag": f'"{entry["lfs"]["oid"]}"',
            "X-Linked-Size": str(entry["size"]),
        }
        return self.send_head(302, 0, headers)


class _ContentNetwork(_Handler):
    def answer(self, origin: HubOrigin, request: Request) -> None:
        origin.redirected.append(request)
        *name, commit_id, path = unquote(urlsplit(self.path).path)[1:].split("/", 4)
        with origin.lock:
            fault = origin.faults.pop(0) if origin.faults and self.command == "GET" else None
        if fault == "busy":
            return self.send_json({}, {"RateLimit": '"resolvers";r=0;t=1'}, 429)
        commit = origin.repositories["/".join(name)].commits[commit_id]
        return self.send_file(commit.folder / path, {"ETag": f'"{commit.entries[path]["oid"]}"'}, fault)


class _ReportingOrigin(HubOrigin):
    def on_file_sent(self) -> None:
        with self.lock:
            print(json.dumps({"event": "sent", "bytes": self.sent_bytes}), flush=True)


if __name__ == "__main__":
    _origin = _ReportingOrigin(sys.argv[2])
    _origin.commit("models/org/model", Path(sys.argv[1]))
    print(json.dumps({"event": "ready", "url": _origin.url}), flush=True)
    threading.Event().wait()
