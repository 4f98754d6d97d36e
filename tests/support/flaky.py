"""A loopback proxy that makes a real node misbehave."""

import http.client
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class FlakyNode:
    """Passes everything on until one of its attributes says otherwise."""

    def __init__(self, node_url):
        self.calls = []
        """The method of each request that has arrived."""
        self.delay = 0
        self.down = False
        self.rate_limit = 0
        """How many of the next requests are turned away."""
        self.chain_id = None
        self.stale_nonce = None
        self.drop_replies = set()
        """Methods that reach the node, and whose reply is lost."""
        self.swallow = set()
        """Methods that never reach the node."""
        self.before = {}
        """For a method, what to call before passing it on."""
        self.answers = {}
        """For a method, a function of its params that gives (status, body), or None to pass it on."""
        self._node = node_url.removeprefix("http://")
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        """(status, body), or None to hang up."""
        method = request["method"]
        self.calls.append(method)
        if self._closing.wait(self.delay) or self.down or method in self.swallow:
            return None
        if self.rate_limit > 0:
            self.rate_limit -= 1
            return 429, {"error": {"code": -32016, "message": "over rate limit"}}
        fixed = {"eth_chainId": self.chain_id, "eth_getTransactionCount": self.stale_nonce}.get(method)
        if fixed is not None:
            return 200, {"result": hex(fixed)}
        if method in self.answers and (answer := self.answers[method](request["params"])):
            return answer
        if method in self.before:
            self.before[method]()
        connection = http.client.HTTPConnection(self._node)
        connection.request("POST", "/", json.dumps(request), {"Content-Type": "application/json"})
        body = json.loads(connection.getresponse().read())
        connection.close()
        return None if method in self.drop_replies else (200, body)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if answer := self.server.proxy.answer(request):
            status, body = answer
            if isinstance(body, dict):
                body = json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass
