"""Outlook's messages, written as the compound files that they are."""

import struct

END, FREE, TABLE = 0xFFFFFFFE, 0xFFFFFFFF, 0xFFFFFFFD
SECTOR, SMALL_SECTOR, SMALLEST_LARGE = 512, 64, 4096
PROPERTY_TYPES = {str: 0x001F, bytes: 0x0102, int: 0x0003}


class Sectors:
    def __init__(self, size):
        self.size, self.content, self.following = size, b"", []

    def add(self, content):
        """Stores the bytes as a chain of sectors, and returns the first."""
        first, count = len(self.following), -(-len(content) // self.size)
        self.content += content.ljust(count * self.size, b"\0")
        self.following += [*range(first + 1, first + count), END][:count]
        return first if count else END

    def table(self):
        return struct.pack(f"<{len(self.following)}I", *self.following)


def compound_file(tree):
    """A file of up to 60 KB. `tree` has each stream's bytes, and a dict for each storage."""
    large, small, entries = Sectors(SECTOR), Sectors(SMALL_SECTOR), []

    def add(name, content, kind):
        entry = {"name": name, "kind": kind, "next": FREE, "child": FREE, "start": 0, "size": 0}
        entries.append(entry)
        if isinstance(content, bytes):
            entry.update(start=(small if len(content) < SMALLEST_LARGE else large).add(content), size=len(content))
            return entry
        holder, link = entry, "child"
        for inner in sorted(content, key=lambda name: (len(name), name.upper())):
            holder[link] = len(entries)
            holder, link = add(inner, content[inner], 2 if isinstance(content[inner], bytes) else 1), "next"
        return entry

    root = add("Root Entry", tree, 5)
    root.update(start=large.add(small.content), size=len(small.content))
    small_table = large.add(small.table() + b"\xff" * (-len(small.table()) % SECTOR))
    directory = large.add(b"".join(map(directory_entry, entries)))
    places = directory, 0, SMALLEST_LARGE, small_table, directory - small_table, END, 0, len(large.following)
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack("<16x5H6x10I", 0x3E, 3, 0xFFFE, 9, 6, 0, 1, *places)
    large.following.append(TABLE)
    return header.ljust(SECTOR, b"\xff") + large.content + large.table().ljust(SECTOR, b"\xff")


def directory_entry(entry):
    name = f"{entry['name']}\0".encode("utf-16-le")
    links = FREE, entry["next"], entry["child"]
    return struct.pack("<64sHBB3I36xIQ", name, len(name), entry["kind"], 1, *links, entry["start"], entry["size"])


def storage(properties, header=bytes(8)):
    streams = {}
    for number, value in properties.items():
        kind = PROPERTY_TYPES[type(value)]
        if not isinstance(value, int):
            content = value.encode("utf-16-le") if isinstance(value, str) else value
            streams[f"__substg1.0_{number:04X}{kind:04X}"], value = content, len(content)
        header += struct.pack("<HHIQ", kind, number, 6, value)
    return streams | {"__properties_version1.0": header}


def outlook_message(properties, recipients=(), attachments=()):
    """Each of the three has properties by their numbers in Microsoft's list."""
    counts = len(recipients), len(attachments)
    tree = storage(properties, struct.pack("<8x4I8x", *counts, *counts))
    for kind, parts in (("recip", recipients), ("attach", attachments)):
        tree |= {f"__{kind}_version1.0_#{place:08X}": storage(part) for place, part in enumerate(parts)}
    return compound_file(tree)
