"""Runs jobs with Trino's Python client. clients.go describes the arguments and the lines read and written."""

import contextlib
import os
import sys
import threading
import time

import trino
from trino.transaction import IsolationLevel

ca_file = sys.argv[1]
password = os.environ["TRINO_PASSWORD"]
writing = threading.Lock()


def say(job, word, text):
    with writing:
        print(job, word, " ".join(str(text).split()), sep="\t", flush=True)


def run(job, url, user, retry, row_pause, statement_pause, *statements):
    try:
        transaction = len(statements) > 1
        # Not the connection's own "with", which would hide a commit that fails.
        connection = trino.dbapi.connect(
            host=url,
            user=user,
            auth=trino.auth.BasicAuthentication(user, password) if password else None,
            verify=ca_file or True,
            isolation_level=IsolationLevel.READ_UNCOMMITTED if transaction else IsolationLevel.AUTOCOMMIT,
            max_attempts=trino.constants.DEFAULT_MAX_ATTEMPTS if retry == "true" else 1,
            request_timeout=300,
        )
        with contextlib.closing(connection):
            rows = 0
            for sql in statements:
                cursor = connection.cursor()
                cursor.execute(sql, [1] if "?" in sql else None)
                for _ in iter(cursor.fetchone, None):
                    rows += 1
                    if rows % 1000 == 0:
                        time.sleep(int(row_pause) / 1000)
                time.sleep(int(statement_pause) / 1000)
            connection.commit()
        say(job, "rows", rows)
    except Exception as error:
        say(job, "error", repr(error))


for line in sys.stdin:
    threading.Thread(target=run, args=line.rstrip("\n").split("\t"), daemon=True).start()
