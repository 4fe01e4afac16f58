"""A user's programs. They are copied to a package named ``app``, and run with no ICER installed."""

import os

from icer_client import AuthenticatedClient


def connect(**httpx_args):
    url, key = os.environ["URL"], os.environ["KEY"]
    return AuthenticatedClient(url, key, httpx_args={"trust_env": False, **httpx_args})
