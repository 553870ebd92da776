"""The process that owns a Lava runtime, watches its actors, and answers a `Worker`."""

import contextlib
import multiprocessing
import os
import pickle
import signal
import socket
import threading
import time
from typing import Any

from lava_fixed.errors import LavaFixedError
from lava_fixed.loihi.runtime.worker import Failure, Job


def serve(descriptor: int, parent: int) -> None:
    channel = socket.socket(fileno=descriptor)
    signal.signal(signal.SIGTERM, _end)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()

    def in_actor() -> None:
        # Were an actor to keep the channel open, the caller would not see this process die.
        with contextlib.suppress(OSError):
            os.close(channel.detach())
        signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def reply(message: Any) -> None:
        channel.sendall(pickle.dumps(message))

    os.register_at_fork(after_in_child=in_actor)
    requests = channel.makefile("rb")
    try:
        job: Job = pickle.load(requests)
        from lava_fixed.loihi.runtime.session import Session  # Importing Lava can fail too.

        session = Session(job)
        reply(None)
        while requests.peek(1):
            for steps in session.run(pickle.load(requests)):
                reply(steps)
            reply(None)
        session.stop()
    except LavaFixedError as error:
        reply(Failure(str(error)))
    except Exception as error:
        reply(Failure(f"Lava failed: {type(error).__name__}: {' '.join(str(error).split())}"))
    finally:
        _end()


def _end_with(parent: int) -> None:
    """A caller that was killed outright can no longer end this process, so watch for that."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os.killpg(0, signal.SIGKILL)


def _end(*_: object) -> None:
    actors = multiprocessing.active_children()
    for actor in actors:
        actor.kill()
    for actor in actors:
        actor.join()
    os._exit(0)
