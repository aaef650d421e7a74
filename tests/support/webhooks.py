"""A webhook on the loopback address, for alerts to reach."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "s3cr3t-token"


class Receiver(ThreadingHTTPServer):
    """While down, it reads each request and answers 503."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"json://127.0.0.1:{self.server_port}/{SECRET}"
        self.refuses = lambda _: False
        self.taken, self.refused = [], []

    def titles(self):
        return [message["title"].removeprefix("[dbml] ") for message in self.taken]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_refused = self.server.refuses(message)
        (self.server.refused if is_refused else self.server.taken).append(message)
        self.send_response(503 if is_refused else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def webhook():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
