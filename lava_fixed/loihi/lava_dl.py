"""What the NetX export and its loader share. Unlike the loader, it does not import Lava."""

import importlib.util

from lava_fixed.errors import LavaFixedError, install_command, require_extra

DESCRIPTION = "lava_fixed"
"""The dataset, beside ``layer``, that holds the model's description as JSON."""


def require_lava_dl() -> None:
    require_extra("netx", "lava", "h5py")
    # One at a time, since looking for a package imports its parent.
    if not all(map(importlib.util.find_spec, ("lava.lib", "lava.lib.dl", "lava.lib.dl.netx"))):
        raise LavaFixedError(
            f"NetX needs lava-dl. Install it, without torch: {install_command('netx')}"
        )
