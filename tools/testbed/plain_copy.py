"""One TCP stream from memory to memory. Usage: plain_copy.py send|receive ADDRESS BYTES"""

import json
import os
import socket
import sys
import time

_PORT = 7000
_CHUNK_BYTES = 1 << 20


def receive(address: str, size: int) -> None:
    chunk = bytearray(_CHUNK_BYTES)
    with socket.create_server((address, _PORT)) as listener:
        print(json.dumps({"event": "ready"}), flush=True)
        with listener.accept()[0] as stream:
            while count := stream.recv_into(chunk):
                size -= count
            if size == 0:
                stream.sendall(b"!")


def send(address: str, size: int) -> None:
    chunk = memoryview(os.urandom(_CHUNK_BYTES))
    started = time.monotonic()
    with socket.create_connection((address, _PORT)) as stream:
        for left in range(size, 0, -_CHUNK_BYTES):
            stream.sendall(chunk[:left])
        stream.shutdown(socket.SHUT_WR)
        if not stream.recv(1):
            sys.exit("the receiver did not get every byte")
    print(json.dumps({"event": "complete", "seconds": time.monotonic() - started}))


if __name__ == "__main__":
    {"send": send, "receive": receive}[sys.argv[1]](sys.argv[2], int(sys.argv[3]))
