"""The example, on a connection that breaks once, in the middle of an event."""

import json
import sys
from pathlib import Path

import httpx
from generated_client import sweep

from . import connect

streams = []


class Breaking(httpx.SyncByteStream):
    def __init__(self, stream):
        self._stream = stream

    def __iter__(self):
        for chunk in self._stream:
            before, found, _ = chunk.partition(b"succeeded")
            yield before
            if found:
                raise httpx.ReadError("The connection broke.")

    def close(self):
        self._stream.close()


def break_first_stream(answer):
    if answer.url.path == "/events":
        streams.append(answer.url.params["after"])
        if len(streams) == 1:
            answer.stream = Breaking(answer.stream)


with connect(event_hooks={"response": [break_first_stream]}) as client:
    sweep(client, [Path("rna.csv"), Path("@protein.csv")], **json.loads(sys.argv[1]))
assert len(streams) == 2, streams
assert streams[1] != "oldest"
