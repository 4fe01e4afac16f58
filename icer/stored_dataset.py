"""A data set that a service keeps, for any number of jobs."""

from typing import Any

from icer.connection import Connection


class StoredDataset:
    """Comes from ``Client.upload``, ``Client.dataset`` or ``Client.datasets``.

    Give it wherever the client takes data. ``info`` says how it was read, as ``icer inspect`` does.
    """

    def __init__(self, connection: Connection, info: dict[str, Any]) -> None:
        self._connection, self.info = connection, info

    def __repr__(self) -> str:
        return f"<StoredDataset {self.id} {self.name!r}>"

    @property
    def id(self) -> str:
        return self.info["id"]

    @property
    def name(self) -> str | None:
        return self.info["name"]

    def delete(self) -> None:
        """Erase the data, unless an unfinished job uses it. Finished jobs keep their results."""
        self._connection.request("DELETE", f"/datasets/{self.id}")
