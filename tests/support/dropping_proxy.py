"""A proxy for GET requests to the ``live`` service, which cuts its streams of events short."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


@contextmanager
def dropping_proxy(live, mark, alter=lambda request: request):
    """Drops a connection in the middle of its second ``mark``, and lists the requests."""
    requests = []

    class Proxy(socketserver.BaseRequestHandler):
        def handle(self):
            requests.append(self.request.recv(2**16))
            with socket.create_connection(("127.0.0.1", live.http.base_url.port)) as service:
                service.sendall(alter(requests[-1]).replace(b"keep-alive", b"close"))
                seen = b""
                with suppress(OSError):
                    while (chunk := service.recv(2**16)) and (seen + chunk).count(mark) < 2:
                        self.request.sendall(chunk)
                        seen += chunk
                    before = mark.join((seen + chunk).split(mark)[:2])
                    self.request.sendall((seen + chunk)[len(seen) : len(before) + 3])

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Proxy) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}", requests
        finally:
            server.shutdown()
