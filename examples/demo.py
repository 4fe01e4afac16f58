"""Start the service, cluster the example data over HTTP, show the result and stop the service.

Run it with ``make demo``. The calls in ``cluster`` are all that a client of your own needs.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

ICER = Path(sys.executable).with_name("icer")


def cluster(http: httpx.Client, data: Path) -> None:
    with data.open("rb") as file:
        answer = http.post("/jobs", files={"file": file}, data={"n_clusters": "10"})
    if answer.is_error:
        sys.exit(answer.json()["detail"])
    address, job = answer.headers["Location"], answer.json()
    print(f"\nPOST /jobs -> {answer.status_code}, {address}\n")

    shown = None
    while job["status"] in ("queued", "running"):
        time.sleep(0.5)
        job = http.get(address).raise_for_status().json()
        progress = job["progress"]
        imbalance = "-" if progress["imbalance"] is None else f"{progress['imbalance']:.4f}"
        line = f"{progress['fraction']:5.0%}  {progress['stage']:<14} I_psi {imbalance}"
        if line != shown:
            print(shown := line, flush=True)
    if job["status"] != "succeeded":
        sys.exit(f"The job {job['status']}: {job['error']}")

    labels = http.get(f"{address}/labels").raise_for_status().json()["labels"]
    print(f"\n{len(labels)} labels, starting {labels[:10]}")
    print(
        "Against the true digits: ACC {acc:.3f}, NMI {nmi:.3f}, ARI {ari:.3f}".format(
            **job["scores"]
        )
    )
    contributions = http.get(f"{address}/contributions").raise_for_status().json()
    print(f"\n{'view':<12}{'observed':>9}{'share':>8}")
    for view in contributions["views"]:
        print(f"{view['name']:<12}{view['observed_fraction']:>9.0%}{view['share']:>8.3f}")
    print(f"\nImbalance I_psi: {contributions['imbalance']:.4f}")
    for warning in job["warnings"]:
        print(f"Warning: {warning}")


@contextmanager
def service(folder: Path) -> Iterator[httpx.Client]:
    """``icer serve`` on a free port, with all that it stores in ``folder``."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # The demo keeps out of any database or broker that this shell is set up for.
    env = {k: v for k, v in os.environ.items() if k == "ICER_DEVICE" or not k.startswith("ICER_")}
    command = [str(ICER), "serve", "--port", str(port), "--data-dir", str(folder / "data")]
    log_path = folder / "serve.log"
    print(f"Starting icer serve on port {port}", flush=True)
    with (
        log_path.open("w") as log,
        subprocess.Popen(command, env=env, stdout=log, stderr=log) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as http,
    ):
        try:
            while not _answers(http):
                if server.poll() is not None:
                    sys.exit(f"The service did not start:\n{log_path.read_text()}")
                time.sleep(0.2)
            yield http
        finally:
            server.terminate()
    print("\nStopped the service.")


def _answers(http: httpx.Client) -> bool:
    with suppress(httpx.ConnectError):
        return http.get("/healthz").is_success
    return False


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="icer-demo-") as folder:
        data = Path(folder, "digits.npz")
        subprocess.run([ICER, "example", data], check=True)
        with service(Path(folder)) as http:
            cluster(http, data)


if __name__ == "__main__":
    main()
