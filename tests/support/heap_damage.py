"""A mock host's heap file, and ways to damage each workload's structure in it."""

import struct
from pathlib import Path

HEAP_BASE = 0x200000000000
LOG_END = 4096 + 72 * 262144


class Image:
    """A heap file, as 8-byte words at guest addresses."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.root = HEAP_BASE + (self[HEAP_BASE + LOG_END + 16] >> 32) * 4096
        self.data = self.root + 4096  # A workload's structure follows its label.

    def __getitem__(self, address: int) -> int:
        with self.path.open("rb") as file:
            file.seek(address - HEAP_BASE)
            return int.from_bytes(file.read(8), "little")

    def __setitem__(self, address: int, value: int) -> None:
        with self.path.open("r+b") as file:
            file.seek(address - HEAP_BASE)
            file.write(struct.pack("<Q", value))


def kvcache_corruptions(image: Image) -> dict[str, dict[int, int]]:
    smallest = image.data  # The first shard's first class.
    newest, oldest = image[smallest], image[smallest + 8]
    buckets = image.data + 17 * 64
    bucket = next(at for at in range(buckets, buckets + 4096, 8) if image[at] and not image[at + 8])
    item = image[bucket]
    value = oldest + 32 + 8 * (image[oldest + 24] >> 48 & 0xFF)
    return {
        "wrong value": {value: image[value] ^ 1},
        "bad key": {oldest + 40: 0},
        "wrong size": {oldest + 24: image[oldest + 24] + (500 << 32)},
        "LRU list is broken": {newest + 16: 0},
        "wrong head": {smallest: oldest},
        "linked twice": {smallest + 16: oldest},
        "not a chunk": {smallest + 8: oldest + 8},
        "none of its shard's slabs": {bucket: 64},
        "wrong bucket": {bucket: 0, bucket + 8: item},
        "in no bucket": {bucket: 0},
        "on no LRU list": {smallest: 0, smallest + 8: 0},
        "too many slabs": {image.data + 16 * 64: 1 << 20},
    }


def vacation_corruptions(image: Image) -> dict[str, dict[int, int]]:
    def rows(node: int) -> list[int]:
        return [image[node + 8], *rows(image[node + 16]), *rows(image[node + 24])] if node else []

    top = image[image.data]
    car = image[top + 8]
    customer = next(row for row in rows(image[image.data + 3 * 64]) if image[row + 8])
    booking = image[customer + 8]
    return {
        "must not be red": {top + 40: 1},
        "another's row": {car: image[car] + 1},
        "do not add up": {car + 24: image[car + 24] + 1},
        "bad price": {car + 32: 0},
        "seats in use but": {customer + 8: 0},
        "out of order": {booking: booking},
        "out of range": {booking + 8: 3},
        "booked but does not exist": {image.data: 0},
    }


def ycsb_corruptions(image: Image) -> dict[str, dict[int, int]]:
    buckets = image.data + 64
    record = image[buckets]
    return {
        "damaged value": {record + 56: 0},
        "out of range": {record: 1024},
        "wrong bucket": {buckets + 8: record},
        "stored twice": {record + 8: record},
        "should be present": {buckets: 0},
    }


def genome_corruptions(image: Image) -> dict[str, dict[int, int]]:
    buckets = [at for at in range(image.data, image.data + 8192, 8) if image[at]]
    head = next(image[at] for at in buckets if image[image[at] + 24])
    return {
        "wrong bucket": {buckets[0]: image[buckets[1]]},
        "leaves the gene": {head + 24: head},
        "link back": {head + 24: 0},
        "are allocated": {buckets[0]: 0},
    }


def intruder_corruptions(image: Image) -> dict[str, dict[int, int]]:
    top = image[image.data]
    fragment = image[top + 8]
    return {
        "is damaged": {fragment + 16: 0},
        "out of order": {fragment: fragment},
        "empty or whole": {top + 8: 0},
    }


def ssca2_corruptions(image: Image) -> dict[str, dict[int, int]]:
    row, degree = image.data, image.data + 1000 * 64
    return {
        "out of range": {degree: 1, row + 8: 1000},
        "too many rows": {row: row},
        "not a node": {degree: 15},
    }


def labyrinth_corruptions(image: Image) -> dict[str, dict[int, int]]:
    empty = dict.fromkeys(range(image.data, image.data + 192, 8), 0)
    return {
        "out of range": {image.data: 1},
        "is broken": empty | {image.data: 0x10002},
        "forks": empty | {image.data: 0x10001_00010001},
    }


def bayes_corruptions(image: Image) -> dict[str, dict[int, int]]:
    score = image.data + 64
    variables = [score + 64 + 64 * number for number in range(32)]
    child = next(at for at in variables if image[at])
    parent = image[child]
    nodes = [image[at + 8] for at in variables if image[at + 8]][:5]
    five_parents = {child: nodes[0]}
    for number, (node, following) in enumerate(zip(nodes, [*nodes[1:], 0], strict=True)):
        five_parents |= {node: following, node + 8: number}
    no_edges = {at + kin: 0 for at in variables for kin in (0, 8)}
    return {
        "out of range": {parent + 8: 32},
        "out of order": {parent: parent},
        "not a node": {child: 64},
        "too many parents": no_edges | five_parents,
        "has a cycle": {parent: 0, parent + 8: variables.index(child)},
        "disagree": {child: 0},
        "wrong likelihood": {child + 16: image[child + 16] ^ 1},
        "wrong score": {score: image[score] ^ 1},
    }


def yada_corruptions(image: Image) -> dict[str, dict[int, int]]:
    def work_list(link: int) -> list[int]:
        return [image[link], *work_list(image[link] + 32)] if image[link] else []

    def flaw(triangle: int) -> int:
        return image[triangle + 48] >> 32

    def pair(blocks: list[int], corners: list[tuple[int, int]], flaw: int) -> dict[int, int]:
        """Two triangles that share the diagonal from the first of four corners to the third."""
        a, b, c, d = (x | y << 16 for x, y in corners)
        one = [0, 0, blocks[1], 0, 0, a | b << 32, c | flaw << 32]
        other = [0, 0, blocks[0], 0, 0, c | d << 32, a | flaw << 32]
        return {
            block + 8 * place: word
            for block, words in zip(blocks, (one, other), strict=True)
            for place, word in enumerate(words)
        }

    meshes = [image.data + 64 + 64 * number for number in range(16)]
    mesh = max((at for at in meshes if image[at + 16]), key=lambda at: len(work_list(at)))
    first, last, anchor, triangles, inputs = range(mesh, mesh + 40, 8)
    bad = work_list(first)
    inner = next(at for at in bad if all(image[at + 8 * side] for side in range(3)))
    neighbours = [image[inner + 8 * side] for side in range(3)]
    back = next(at for at in range(neighbours[0], neighbours[0] + 24, 8) if image[at] == inner)
    square = [(0, 0), (4096, 0), (4096, 4096), (0, 4096)]
    kite = [(0, 10), (50, 0), (100, 10), (50, 20)]
    alone = {first: 0, last: 0, anchor: bad[0], triangles: 2} | pair(bad[:2], square, 0)
    assert (flaw(bad[0]), flaw(bad[-1])) == (2, 1)  # Encroached, and skinny.
    ring = {bad[0] + 24: bad[-1], bad[-1] + 32: bad[0], bad[-1] + 24: 0, bad[-2] + 32: 0}
    return {
        "not a node": {anchor: 64},
        "out of range": {inner + 40: 4097},
        "flat or inverted": {inner + 40: 0},
        "wrong flaw": {inner + 48: image[inner + 48] & 0xFFFFFFFF},
        "has a hole": {inner: 0, back: 0},
        "does not link back": {inner: bad[-1]},
        "share no side": {inner: neighbours[1], inner + 8: neighbours[0]},
        "not Delaunay": {first: bad[0], last: 0, anchor: 0} | pair(bad[:2], kite, 3),
        "does not cover": alone | {first: bad[2]} | pair(bad[2:4], square, 0),
        "miscounts its triangles": {triangles: image[triangles] + 1},
        "miscounts its input points": {inputs: 65},
        "broken work list": {bad[1] + 24: 0},
        "sound triangle on": alone | {first: bad[0]},
        "out of order": ring | {first: bad[-1], last: bad[-2]},
        "wrong end": {last: bad[0]},
        "not on its work list": {first: bad[1], bad[1] + 24: 0},
        "are allocated": alone,
    }


def kmeans_corruptions(image: Image) -> dict[str, dict[int, int]]:
    return {"out of range": {image.data + 8: 1 << 40}}


def tpcc_corruptions(image: Image) -> dict[str, dict[int, int]]:
    """For 2 warehouses, 50 items and 6 customers. Each consistency condition is broken alone."""

    def added(address: int, amount: int) -> dict[int, int]:
        return {address: image[address] + amount}

    def chain(link: int) -> list[int]:
        return [image[link], *chain(image[link])] if image[link] else []

    takings = image.data + 64 + 128
    districts = [image.data + 64 + 2 * 192 + place * 320 for place in range(20)]
    customer = districts[-1] + 320
    stock = customer + 20 * 6 * 704
    index = stock + 2 * 50 * 320
    district = max(districts, key=lambda at: len(chain(at + 256)))
    queue, orders = chain(district + 256), chain(district + 200)
    history = image[district + 136]
    newest_lines, oldest_lines = orders[0] + 24, orders[-1] + 24  # Above the customer: the carrier.
    return {
        "condition 1:": added(takings, 1),
        "condition 2: the latest order": added(district + 192, 1),
        "condition 2: the latest new order": {queue[-2]: 0},
        "condition 3:": {queue[0]: queue[2]},
        "condition 4:": added(newest_lines, 1 << 32),
        "condition 5:": {district + 256: queue[1]},
        "condition 6:": added(newest_lines, 1 << 32) | added(oldest_lines, -1 << 32),
        "condition 7:": {orders[0] + 64: 1},
        "condition 8:": added(takings, 1) | added(districts[0] + 128, 1),
        "condition 9:": added(districts[0] + 128, 1) | added(districts[1] + 128, -1),
        "condition 10:": added(customer, 1) | added(customer + 8, -1),
        "condition 11:": added(customer + 16, 1 << 32),
        "condition 12:": added(customer + 8, 1),
        "miscounts its payments": added(customer + 16, 1),
        "does not lead to its latest order": {customer + 24: 0},
        "wrong tail": {district + 208: queue[0]},
        "more rows than there were payments": {history: history},
        "has a bad key": added(orders[1] + 16, 1),
        "not a node": {orders[0]: 64},
        "is damaged": {stock: 9},
        "index of names": added(index, 1 << 16),
    }


def matrix_corruptions(image: Image) -> dict[str, dict[int, int]]:
    cells = image.data + 64
    return {"other values": {cells: image[cells] ^ 1}}


def files_corruptions(image: Image) -> dict[str, dict[int, int]]:
    version, length = image.data, image.data + 8
    return {"wrong bytes": {version: image[version] + 1}, "too long": {length: 1 << 30}}


OWN = {
    **dict.fromkeys(("conv", "gauss", "lu", "tmm"), matrix_corruptions),
    "files": files_corruptions,
    "kvcache": kvcache_corruptions,
    "vacation": vacation_corruptions,
    "ycsb": ycsb_corruptions,
    "genome": genome_corruptions,
    "intruder": intruder_corruptions,
    "ssca2": ssca2_corruptions,
    "labyrinth": labyrinth_corruptions,
    "bayes": bayes_corruptions,
    "yada": yada_corruptions,
    "kmeans": kmeans_corruptions,
    "tpcc": tpcc_corruptions,
}


def corruptions(program: str, image: Image) -> dict[str, dict[int, int]]:
    """For each complaint of the program's check, words that should provoke it."""
    data = image.data
    top = image[data]
    if program in OWN:
        return OWN[program](image)
    if program == "sps":
        return {"stored twice": {data: image[data + 8]}, "out of range": {data: 0}}
    if program == "hash":
        bucket = next(at for at in range(data, data + 8192, 8) if image[at])
        node = image[bucket]
        return {
            "wrong value": {node + 8: 0},
            "wrong bucket": {bucket: 0, bucket + 8: node},
            "stored twice": {node + 16: node},
            "are allocated": {bucket: 0},
            "not a node": {bucket: 64},
        }
    if program == "btree":
        leaf = top
        while image[leaf] >> 32:
            leaf = image[leaf + 128]
        return {
            "out of order": {leaf + 16: image[leaf + 8]},
            "wrong value": {leaf + 128: 0},
            "has 6 keys": {leaf: 6},
            "wrong height": {top + 128: leaf},
            "chain of leaves": {leaf + 248: 0},
            "are allocated": {data: 0},
        }
    lowest = top
    while image[lowest + 16]:
        lowest = image[lowest + 16]
    return {
        "out of order": {lowest: image[top]},
        "wrong value": {top + 8: 0},
        "wrong parent": {lowest + 32: 0},
        "must not be red": {top + 40: 1},
        "black heights": {top + 16: 0},
        "are allocated": {data: 0},
    }
