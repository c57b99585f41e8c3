"""Runs chDB's library as clickhouse-local, which can listen. Arguments: the library, then ClickHouse's own."""

import ctypes
import os
import sys
import threading


def end_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


threading.Thread(target=end_with_parent, daemon=True).start()
library = ctypes.CDLL(sys.argv[1])
library.chdb_query_cmdline.restype = ctypes.c_void_p
library.chdb_result_error.restype = ctypes.c_char_p
arguments = [b"clickhouse", *map(os.fsencode, sys.argv[2:])]
result = library.chdb_query_cmdline(len(arguments), (ctypes.c_char_p * len(arguments))(*arguments))
sys.exit(str(library.chdb_result_error(ctypes.c_void_p(result))))
