"""The checks that an HDF5 file passes before any of its data is read."""

import h5py

from icer_core.errors import InputError
from icer_core.reading.file import File


def decoded_size(
    root: h5py.Group | h5py.Dataset, file: File, skipped: frozenset[str] = frozenset()
) -> int:
    """The bytes that the arrays take as they are or as float32, but for those in skipped groups.

    HDF5 can point to other files on the machine that reads it, so such pointers are refused.
    """
    if isinstance(root, h5py.Dataset):
        return int((root.size or 0) * max(root.dtype.itemsize, 4))
    links: list[tuple[str, object]] = []
    root.visititems_links(lambda name, link: links.append((name, link)))
    total = 0
    for name, link in links:
        item = root[name] if isinstance(link, h5py.HardLink) else None
        if item is None or (isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)):
            raise InputError(
                f"{name!r:.60} in {file.name} is a link to data that lies elsewhere. Save the data "
                "itself in the file."
            )
        if isinstance(item, h5py.Dataset) and skipped.isdisjoint(name.split("/")[:-1]):
            total += decoded_size(item, file)
    return total
