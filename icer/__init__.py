"""The front door: the ``icer`` command. The method itself is in ``icer_core``."""

from icer_core import __version__

__all__ = ["__version__"]
