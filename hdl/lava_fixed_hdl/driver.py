"""The target ``board``: the host's end of the serial line."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from lava_fixed.errors import LavaFixedError, require_extra
from lava_fixed.network import Network
from lava_fixed.plumbing.progress import progress
from lava_fixed.target import Run
from lava_fixed_hdl import protocol
from lava_fixed_hdl.boards import BOARDS
from lava_fixed_hdl.gateware.core import sample_cycles
from lava_fixed_hdl.plan import Parallelism, Plan, Widths

_ATTEMPTS = 4
_USB_DELAY_S = 0.25
_POLL_S = 0.02


class BoardTarget:
    """Talks to the UART top at ``port``: a device such as /dev/ttyUSB1, or an open pyserial port.

    A request whose reply is lost or corrupt is sent again after ``timeout_s``. By default that is
    long enough for the slowest design of the network. A simulated port brings its own ``now_s``.
    """

    def __init__(
        self,
        network: Network,
        port: Any,
        timeout_s: float | None = None,
        now_s: Callable[[], float] = time.monotonic,
    ) -> None:
        widths = Widths(network)
        self.network = network
        self.timeout_s = _longest_wait_s(widths) if timeout_s is None else timeout_s
        self.retries = 0
        self._now_s = now_s
        self._word = np.dtype(f"<i{widths.word_bits // 8}")
        self._tag = protocol.model_tag(network)
        self._port = _open(str(port)) if isinstance(port, str | Path) else port
        try:
            self._ask(bytes(network.layer.n_features))
        except BaseException:
            self.close()
            raise

    def run(self, inputs: np.ndarray, *, spikes: bool = False) -> Run:
        """The board keeps its spikes to itself."""
        self.network.layer.check_inputs(inputs)
        scores = np.empty((len(inputs), self.network.n_classes), np.int64)
        for row, sample in enumerate(progress(inputs, "Running on the board")):
            scores[row] = self._ask(sample.tobytes())[:-1]
        return Run(scores)

    def close(self) -> None:
        self._port.close()

    def _ask(self, request: bytes) -> np.ndarray:
        """The scores, and then the class."""
        reply, heard = None, False
        for _ in range(_ATTEMPTS):
            try:
                self._port.write(protocol.frame(request))
                reply, n_bytes = self._listen(request)
            except OSError as error:
                raise LavaFixedError(f"Lost the board at {self._port.name}: {error}.") from error
            if reply:
                break
            heard |= n_bytes > 0
            self.retries += 1
        if not reply:
            fault = "sends only corrupt replies" if heard else "does not answer"
            raise LavaFixedError(
                f"The board at {self._port.name} {fault}, after {_ATTEMPTS} tries of "
                f"{self.timeout_s:.2g} s. Check the port, and that it holds a bitstream from "
                "`lava-fixed synth`."
            )
        tag, words = reply[: protocol.TAG_BYTES], reply[protocol.TAG_BYTES :]
        if tag != self._tag:
            raise LavaFixedError(
                f"The board at {self._port.name} holds another model: {tag.hex()}, and this is "
                f"{self._tag.hex()}. Program it with this model's bitstream."
            )
        return np.frombuffer(words, self._word)

    def _listen(self, request: bytes) -> tuple[bytes | None, int]:
        """The reply to ``request``, if it comes in time, and how many bytes came."""
        deadline, pending, n_bytes = self._now_s() + self.timeout_s, b"", 0
        while self._now_s() < deadline:
            arrived = self._port.read(self._port.in_waiting or 1)
            n_bytes += len(arrived)
            *frames, pending = (pending + arrived).split(bytes([protocol.END]))
            for frame in frames:
                if reply := protocol.checked_reply(request, protocol.unescape(frame)):
                    return reply, n_bytes
        return None, n_bytes


def _open(device: str) -> Any:
    require_extra("fpga", "serial")
    import serial

    try:
        port = serial.Serial(
            device, protocol.BAUD, timeout=_POLL_S, write_timeout=10, exclusive=True
        )
    except (OSError, ValueError) as error:
        reason = getattr(error.__context__, "strerror", None) or "it is not a serial port"
        if isinstance(error.__context__, BlockingIOError):
            reason = "another program is using it"
        raise LavaFixedError(f"Cannot open the port {device}: {reason}.") from error
    # FTDI bridges otherwise keep each reply for 16 ms. Only Linux's drivers offer this.
    with suppress(AttributeError, NotImplementedError, ValueError):
        port.set_low_latency_mode(True)
    return port


def _longest_wait_s(widths: Widths) -> float:
    network = widths.network
    slowest = Plan(widths, Parallelism(1, widths.height or 1, 1))
    slowest_hz = 1e6 * min(min(board.clocks_mhz) for board in BOARDS.values())
    wire_s = protocol.wire_seconds(network.layer.n_features, network.n_classes, widths.word_bits)
    # Escapes can double a frame.
    return _USB_DELAY_S + 2 * wire_s + 2 * sample_cycles(slowest) / slowest_hz
