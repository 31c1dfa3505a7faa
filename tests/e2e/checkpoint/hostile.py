"""Writes the hostile checkpoint that the argument names to standard output."""

import subprocess
import sys
import tarfile

MIB = 1 << 20


def entry(name, kind=tarfile.REGTYPE, data=b"", **fields):
    info = tarfile.TarInfo(name)
    info.type, info.size = kind, len(data)
    for field, value in fields.items():
        setattr(info, field, value)
    return info.tobuf(tarfile.PAX_FORMAT) + data + bytes(-len(data) % 512)


def link(name, target, kind=tarfile.SYMTYPE, **fields):
    return entry(name, kind, linkname=target, **fields)


def sparse(size, extents, data=b""):
    """A file in GNU's format 1.0, whose map comes before its data."""
    headers = {"GNU.sparse.major": "1", "GNU.sparse.minor": "0", "GNU.sparse.realsize": str(size)}
    return entry("f", data=extents + bytes(-len(extents) % 512) + data, pax_headers=headers)


def frame(data, *flags):
    """Frames may follow each other, so one that is repeated costs next to nothing to make."""
    return subprocess.check_output(["zstd", "-1", *flags], input=data)


def zstd(entries, *flags):
    return frame(b"".join([*entries, bytes(1024)]), *flags)


def corrupt():
    sound = zstd([entry("f", data=b"x")])
    return sound[:-1] + bytes([sound[-1] ^ 1])


ARCHIVES = {
    "parent": lambda: zstd([entry("../tmp/escaped")]),
    "absolute": lambda: zstd([entry("/tmp/escaped")]),
    "through-symlink": lambda: zstd([link("out", "/tmp"), entry("out/escaped")]),
    "onto-symlink": lambda: zstd([link("out", "/tmp/escaped"), entry("out", data=b"x")]),
    "link-out": lambda: zstd([link("passwd", "../.sandbox/passwd", tarfile.LNKTYPE)]),
    "link-through": lambda: zstd([link("out", "/etc"), link("p", "out/hosts", tarfile.LNKTYPE)]),
    "link-with-data": lambda: zstd(
        [entry("f"), link("g", "f", tarfile.LNKTYPE, data=b"x", pax_headers={"comment": "pax"})]
    ),
    "device": lambda: zstd([entry("null", tarfile.CHRTYPE, devmajor=1, devminor=3)]),
    "deep": lambda: zstd([entry("d/" * 300 + "f")]),
    "long": lambda: zstd([entry("n" * 100000)]),
    "vast-hole": lambda: zstd([sparse(1 << 60, b"1\n0\n0\n")]),
    "endless-map": lambda: zstd([sparse(1, b"9000000\n" + b"0\n0\n" * 9000000)]),
    "data-past-end": lambda: zstd([sparse(1, b"1\n4096\n1\n", b"x")]),
    "many": lambda: zstd([entry(str(number)) for number in range(20000)]),
    "endless": lambda: frame(entry("d", tarfile.DIRTYPE) * 2000) * 2000,
    "giant": lambda: frame(entry("f", size=1 << 40)) + frame(bytes(MIB)) * 20000,
    "padding": lambda: zstd([]) + frame(bytes(MIB)) * 20000,
    "window": lambda: zstd([entry("f")], "--long=30", "--no-content-size"),
    "cut": lambda: zstd([entry("f", data=b"x")])[:-4],
    "corrupt": corrupt,
    "not-zstd": lambda: entry("f"),
    "tamed": lambda: zstd(
        [
            entry("suid", mode=0o6755, uid=0),
            link("out", "/etc"),
            sparse(1 << 40, b"1\n0\n1\n", b"x"),
        ]
    ),
}

sys.stdout.buffer.write(ARCHIVES[sys.argv[1]]())
