"""A stand-in for an issue tracker, on loopback. It prints its URL, and then each request."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer

ISSUES = [{"id": 1, "title": "Slow"}, {"id": 2, "title": "Typo"}, {"id": 3, "title": "Slow"}]


class Tracker(BaseHTTPRequestHandler):
    def answer(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        print(self.command, self.path, flush=True)
        body = json.dumps(ISSUES if self.command == "GET" else {}).encode()
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_DELETE = answer  # noqa: N815


server = HTTPServer(("127.0.0.1", 0), Tracker)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
