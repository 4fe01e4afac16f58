"""A proxy before the tests' S3 server, for the errors of S3 that this server cannot give."""

import threading
from collections.abc import Callable
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@dataclass
class FaultyS3:
    """``fault`` is given each request's line and credentials, and may give a status and a code."""

    url: str = ""
    fault: Callable[[str], tuple[int, str] | None] = lambda request: None
    requests: list[str] = field(default_factory=list)

    def answer(self, status, code, to=""):
        """Give this error to the requests that hold the text ``to``."""
        self.requests.clear()
        self.fault = lambda request: (status, code) if to in request else None


@contextmanager
def faulty_s3(real_url):
    proxy = FaultyS3()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def handle_request(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = f"{self.command} {self.path} {self.headers['Authorization']}"
            proxy.requests.append(request)
            if fault := proxy.fault(request):
                status, code = fault
                body = f"<Error><Code>{code}</Code><Message>As told.</Message></Error>".encode()
                headers = {"Content-Length": str(len(body))}
            else:
                with closing(HTTPConnection(urlsplit(real_url).netloc)) as real:
                    real.request(self.command, self.path, sent, dict(self.headers))
                    answer = real.getresponse()
                    status, body, headers = answer.status, answer.read(), dict(answer.headers)
                headers.pop("Transfer-Encoding", None)
                headers.setdefault("Content-Length", str(len(body)))
            self.send_response_only(status)
            for name, value in (headers | {"Connection": "close"}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = handle_request

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        proxy.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield proxy
        finally:
            server.shutdown()
