"""A model hub on loopback, enough for the real client to download from."""

import hashlib
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Hub(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files: dict[str, bytes] = {}
        """By "owner/name/filename"."""
        self.asked: list[tuple[str, str]] = []
        """The path and user agent of each request."""
        self.breaks_off = False


class _Handler(BaseHTTPRequestHandler):
    server: Hub

    def log_message(self, *_: object) -> None:
        pass

    def do_HEAD(self) -> bytes:
        self.server.asked.append((self.path, self.headers["user-agent"]))
        body = self._find(self.path.split("?")[0])
        self.send_response(404 if body is None else 200)
        self.send_header("content-length", str(len(body or b"")))
        self.send_header("x-repo-commit", "1" * 40)
        self.send_header("etag", hashlib.sha256(body or b"").hexdigest())
        self.end_headers()
        return body or b""

    def do_GET(self) -> None:
        body = self.do_HEAD()
        self.wfile.write(body[: len(body) // 2] if self.server.breaks_off else body)

    def _find(self, path: str) -> bytes | None:
        if not path.startswith("/api/models/"):
            return self.server.files.get(path[1:].replace("/resolve/main", ""))
        repo = path.removeprefix("/api/models/")
        names = [name.removeprefix(f"{repo}/") for name in self.server.files if name.startswith(f"{repo}/")]
        return (
            json.dumps({"id": repo, "siblings": [{"rfilename": n} for n in names]}).encode()
            if names
            else None
        )
