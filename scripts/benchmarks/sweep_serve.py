"""For the sweep: start `nmt serve` with these options, have eight clients send it a file's lines, and stop it."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

CLIENTS = 8


def main(text: str, *options: str) -> None:
    command = [sys.executable, "-m", "nmt", "serve", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(found[0] for line in server.stderr or () if (found := re.search(r"http://\S+/", line)))
            opener = build_opener(ProxyHandler({}))

            def ask(line: str) -> None:
                form = urlencode({"q": line, "source": "en", "target": "de"}).encode()
                with opener.open(f"{address}translate", form) as answer:
                    answer.read()

            with ThreadPoolExecutor(CLIENTS) as clients:
                list(clients.map(ask, filter(None, Path(text).read_text(encoding="utf-8").splitlines())))
        finally:
            server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
