"""Running tasks on a Dask cluster."""

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

from lava_fixed.errors import LavaFixedError, require_extra

CONNECT_TIMEOUT_S = 10


def run_on_cluster(runner: Callable[[str], Any], tasks: Sequence[str], address: str) -> Iterator:
    """Yield ``runner(task)`` for each task, as they finish."""
    require_extra("dask", "distributed")
    from distributed import Client, KilledWorker, as_completed

    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LavaFixedError(f"Cannot reach a Dask scheduler at {address}: {error}.") from error
    with client:
        if not client.nthreads():
            print(f"Waiting for a worker to join {address}.", file=sys.stderr)
        # Scattered data would be lost with the worker that held it. A task can be run again.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(partial(_identity, runner), pure=False)
        futures = client.map(_call, tasks, runner=shared, pure=False)
        try:
            for future in as_completed(futures, loop=client.loop):
                yield future.result()
        except KilledWorker as error:
            raise LavaFixedError(
                "One run killed several Dask workers, perhaps for want of memory."
            ) from error
        except (CancelledError, OSError) as error:
            raise LavaFixedError(f"Lost the Dask scheduler at {address}: {error}") from error


def _identity(value: Any) -> Any:
    return value


def _call(task: str, runner: Callable[[str], Any]) -> Any:
    return runner(task)
