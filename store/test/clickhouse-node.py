"""Runs chDB's library as clickhouse-local, which can listen.

Arguments: the library, the port for other nodes, ClickHouse's own port behind that one, then ClickHouse's arguments.
"""

import ctypes
import os
import socket
import sys
import threading
from contextlib import suppress


def end_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


def copy(source: socket.socket, target: socket.socket) -> None:
    """Reads to the end even if the target has gone, since closing a socket with unread data resets it."""
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            with suppress(OSError):
                target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def relay(port: int, own_port: int) -> None:
    """Turns resets into orderly ends. A server logs a connection that another node resets, but clickhouse-local aborts."""
    listener = socket.create_server(("127.0.0.1", port))
    while True:
        other, _ = listener.accept()
        try:
            own = socket.create_connection(("127.0.0.1", own_port))
        except OSError:
            other.close()
            continue
        for ends in ((other, own), (own, other)):
            threading.Thread(target=copy, args=ends, daemon=True).start()


threading.Thread(target=end_with_parent, daemon=True).start()
threading.Thread(target=relay, args=[int(port) for port in sys.argv[2:4]], daemon=True).start()
library = ctypes.CDLL(sys.argv[1])
library.chdb_query_cmdline.restype = ctypes.c_void_p
library.chdb_result_error.restype = ctypes.c_char_p
arguments = [b"clickhouse", *map(os.fsencode, sys.argv[4:])]
result = library.chdb_query_cmdline(len(arguments), (ctypes.c_char_p * len(arguments))(*arguments))
sys.exit(str(library.chdb_result_error(ctypes.c_void_p(result))))
