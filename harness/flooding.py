"""A careless user's requests, which are sent and never waited for."""

import socket
from typing import Any

import httpx


def send_only(http: httpx.Client, method: str, path: str, **arguments: Any) -> socket.socket:
    """Send a request on a connection of its own. Closing the socket hangs up."""
    request = http.build_request(method, path, **arguments)
    head = [f"{method} {request.url.raw_path.decode()} HTTP/1.1".encode()]
    head += [name + b": " + value for name, value in request.headers.raw]
    connection = socket.create_connection((request.url.host, request.url.port or 80), 60)
    try:
        connection.sendall(b"\r\n".join([*head, b"", request.read()]))
    except OSError:
        connection.close()
        raise
    return connection
