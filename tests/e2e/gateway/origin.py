"""A server behind a plain or a git route. Prints its URL, and logs each request in seen.jsonl."""

import base64
import gzip
import hashlib
import json
import os
import subprocess
import sys
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

SECRET = sys.argv[1]
BLOCK = bytes(range(256)) * 256
FLOOD_BLOCKS = 2048
events = defaultdict(threading.Event)
state = {"flooded": 0, "hang_ups": 0}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def reply(self, body, status=200, headers=()):
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def start_stream(self):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.seen = {
            "method": self.command,
            "path": self.path,
            "headers": {name.lower(): value for name, value in self.headers.items()},
            "digest": hashlib.sha256(self.body).hexdigest(),
            "body": self.body[:1000].decode(errors="replace"),
            "port": self.client_address[1],
        }
        with open("seen.jsonl", "a") as log:
            log.write(json.dumps(self.seen) + "\n")
        _, _, action, *words = (self.path.partition("?")[0] + "//").split("/")
        if self.path.startswith("/git/"):
            return self.git()
        try:
            getattr(self, "serve_" + action, self.serve_echo)(words[0])
        except OSError:
            state["hang_ups"] += 1
            self.close_connection = True

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_TRACE = serve

    def serve_echo(self, _):
        self.reply(json.dumps(self.seen).encode(), headers=[("Set-Cookie", "session=1")])

    def serve_state(self, _):
        self.reply(json.dumps(state).encode())

    def serve_redirect(self, _):
        location = "/api/target?key=" + quote(SECRET, safe="")
        self.reply(b"moved", 302, [("Location", location), ("Set-Cookie", "session=owner")])

    def serve_leak(self, how):
        text = f"key {SECRET} end".encode()
        if how == "gzip":
            self.reply(gzip.compress(text), headers=[("Content-Encoding", "gzip")])
        elif how == "unknown":
            self.reply(text[::-1], headers=[("Content-Encoding", "backwards")])
        elif how == "part" or "Range" in self.headers:
            self.reply(text[:10], 206, [("Content-Range", f"bytes 0-9/{len(text)}")])
        elif how == "base64":
            self.reply(b"key " + base64.b64encode(SECRET.encode()) + b" end")
        else:
            self.start_stream()
            for byte in text[:-8] if how == "cut" else text:
                self.chunk(bytes([byte]))
            self.close_connection = how == "cut"
            if how != "cut":
                self.chunk(b"")

    def serve_drop(self, _):
        self.close_connection = True

    def serve_steps(self, _):
        self.start_stream()
        for step in "123":
            events[step].wait()
            self.chunk(step.encode())
        self.chunk(b"")

    def serve_release(self, name):
        events[name].set()
        self.reply(b"")

    def serve_flood(self, _):
        self.start_stream()
        for state["flooded"] in range(1, FLOOD_BLOCKS + 1):
            self.chunk(BLOCK)
        self.chunk(b"")

    def serve_blocks(self, count):
        self.reply(BLOCK * int(count))

    def serve_say(self, text):
        self.reply(bytes.fromhex(text))

    def serve_wait(self, name):
        events[name].wait()
        self.reply(b"released")

    def git(self):
        wanted = base64.b64encode(f"x-access-token:{SECRET}".encode()).decode()
        if self.headers["Authorization"] != "Basic " + wanted:
            return self.reply(b"", 401, [("WWW-Authenticate", "Basic")])
        path, _, query = self.path.removeprefix("/git").partition("?")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": os.path.abspath("repositories"),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "x-access-token",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "HTTP_GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        output = subprocess.check_output(["git", "http-backend"], input=self.body, env=variables)
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.reply(body, int(headers.pop("Status", "200")[:3]), headers.items())


class Server(ThreadingHTTPServer):
    request_queue_size = 1024


server = Server(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
