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
        self.log_range = None
        """The most blocks that a search of logs may span, as on sepolia.base.org. With 0 each gets a 429."""
        self.private_pool = None
        """Hides what is not mined. A repeated transaction gets "already known", or else its "hash" again."""
        self.behind = {}
        """For a method that reads the latest state, the earlier block that it is answered from."""
        self.drop_replies = set()
        """Methods that reach the node, and whose reply is lost."""
        self.swallow = set()
        """Methods that never reach the node."""
        self.before = {}
        """For a method, what to call before passing it on."""
        self.answers = {}
        """For a method, a function of its params that gives (status, body), or None to pass it on."""
        self._node = node_url.removeprefix("http://")
        self._pooled = {}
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
        if method == "eth_getLogs" and (refusal := self._refuse_logs(*request["params"])):
            return refusal
        if method in self.before:
            self.before[method]()
        if method in self.behind:
            request["params"] = [request["params"][0], hex(self.behind[method])]
        body = self._privately(request) if self.private_pool else self._pass_on(request)
        return None if method in self.drop_replies else (200, body)

    def _refuse_logs(self, wanted):
        if self.log_range == 0:
            return 429, {"error": {"code": -32016, "message": "over rate limit"}}
        if self.log_range and int(wanted["toBlock"], 16) - int(wanted["fromBlock"], 16) > self.log_range:
            message = f"eth_getLogs is limited to a {self.log_range} range"
            return 413, {"error": {"code": -32614, "message": message}}
        return None

    def _privately(self, request):
        method, params = request["method"], request["params"]
        if method == "eth_getTransactionCount":
            request["params"] = [params[0], "latest"]
        if method == "eth_sendRawTransaction" and params[0] in self._pooled:
            known = {"error": {"code": -32000, "message": "already known"}}
            return {"result": self._pooled[params[0]]} if self.private_pool == "hash" else known
        body = self._pass_on(request)
        if method == "eth_sendRawTransaction" and "result" in body:
            self._pooled[params[0]] = body["result"]
        if method == "eth_getTransactionByHash" and body["result"] and not body["result"]["blockNumber"]:
            body["result"] = None
        return body

    def _pass_on(self, request):
        connection = http.client.HTTPConnection(self._node)
        connection.request("POST", "/", json.dumps(request), {"Content-Type": "application/json"})
        body = json.loads(connection.getresponse().read())
        connection.close()
        return body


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
