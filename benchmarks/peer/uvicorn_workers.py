"""Serves an ASGI app from several processes, each with its own socket. A peer's Python runs it.

Under `uvicorn --workers` they share one, and the first to wake can accept all of wrk's
connections. That leaves a core idle, and would flatter the gateway, whose server spreads them.
"""

import multiprocessing
import socket
import sys

import uvicorn


def serve(app: str, listener: socket.socket) -> None:
    config = uvicorn.Config(app, access_log=False, log_level="error")
    uvicorn.Server(config).run([listener])


def main(app: str, port: str, count: str) -> None:
    for _ in range(int(count)):
        listener = socket.create_server(("127.0.0.1", int(port)), reuse_port=True)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        multiprocessing.Process(target=serve, args=(app, listener)).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
