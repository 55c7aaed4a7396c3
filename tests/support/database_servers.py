"""Real database servers on loopback. Their account may write, so that only ask keeps a query from doing so."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import sqlalchemy

from tests.support.http import unused_port
from tests.support.processes import wait_until
from tests.support.programs import program

PASSWORD = "s3cret/p@ss"
_AS_USER = {"user": "nobody"} if os.getuid() == 0 else {}  # Neither server runs as root.


def _postgresql(folder, port):
    (folder / "password").write_text(PASSWORD)
    options = ["-U", "ann", "--pwfile", "password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync"]
    subprocess.run(
        [program("postgresql", "initdb"), *options, "data"], cwd=folder, check=True, capture_output=True, **_AS_USER
    )
    return [program("postgresql", "postgres"), "-D", "data", "-F", "-k", "", "-h", "127.0.0.1", "-p", str(port)]


def _mysql(folder, port):
    """It offers TLS, with a certificate for 127.0.0.1 that it has signed itself."""
    account = f"GRANT ALL ON *.* TO ann IDENTIFIED BY '{PASSWORD}' WITH GRANT OPTION;"
    (folder / "start.sql").write_text(f"CREATE DATABASE postgres;\n{account}")
    server = [program("mariadb-server-core", "mariadbd"), "--no-defaults", f"--datadir={folder}"]
    server += ["--innodb-log-file-size=4M", "--skip-name-resolve"]
    server += [f"--tmpdir={folder}"]  # As it starts, it deletes the temporary tables of any other server there.
    # mariadb-install-db does this too, but needs the client's package.
    system_tables = next(Path(server[0]).parents[1].glob("share/*/m*_system_tables.sql")).read_text()
    start = f"CREATE DATABASE mysql;\nUSE mysql;\n{system_tables}".encode()
    subprocess.run([*server, "--bootstrap"], input=start, cwd=folder, check=True, capture_output=True, **_AS_USER)
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "key.pem"]
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    certify = [program("openssl"), "req", "-x509", *key, *subject, "-out", "certificate.pem"]
    subprocess.run(certify, cwd=folder, check=True, capture_output=True, **_AS_USER)
    options = [f"--init-file={folder}/start.sql", f"--socket={folder}/socket", f"--port={port}"]
    tls = [f"--ssl-cert={folder}/certificate.pem", f"--ssl-key={folder}/key.pem"]
    return [*server, "--bind-address=127.0.0.1", *options, *tls]


@contextmanager
def database_server(kind):
    """Yields the server's URL, and an engine to set it up with."""
    with tempfile.TemporaryDirectory() as folder:
        if _AS_USER:
            shutil.chown(folder, **_AS_USER)
        command = {"postgresql": _postgresql, "mysql": _mysql}[kind](Path(folder), port := unused_port())
        url = f"{kind}://ann:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/postgres"
        driver = {"postgresql": "+psycopg://", "mysql": "+pymysql://"}[kind]
        engine = sqlalchemy.create_engine(
            url.replace("://", driver), poolclass=sqlalchemy.NullPool, isolation_level="AUTOCOMMIT"
        )

        def answers():
            with suppress(sqlalchemy.exc.OperationalError), engine.connect():
                return True

        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL, **_AS_USER) as server:
            try:
                wait_until(answers)
                yield url, engine
            finally:
                server.terminate()
