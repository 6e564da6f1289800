"""What an image holds of an object, and what becomes of one that has been changed."""

import hmac
import shutil
import struct

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from image_file import LINE, Image
from locations import GUESTS, TESTS
from sspsim import BadInput, RunFailed

MAGIC = b"\0SSPPMO\1"
PAGES, ROUNDS = 2, 2
# Pages of the object's file.
HEADER, RECORDS, PRIMARY, SECOND = 0, 1, 2, 2 + PAGES


def shown(round_):
    return [f"secret {round_} of page {page}" for page in range(PAGES)]


@pytest.fixture
def image(tmp_path):
    return tmp_path / "a.img"


@pytest.fixture
def run(build, simulate, image):
    def run(design, *arguments, settings=None, **options):
        guest = build(GUESTS / "objects.c")
        return simulate(guest, design, settings, arguments, image=image, **options)

    return run


@pytest.fixture
def show(run):
    def show(design="lpmo", handles=1, **options):
        return run(design, "show", handles, **options).output.splitlines()[:PAGES]

    return show


def flip(file, page, byte, bit=0):
    image = Image(file)
    image.page(image.first_page(MAGIC) + page)[byte] ^= 1 << bit
    image.save(file)


@pytest.mark.parametrize("design", ["gpmo", "lpmo"])
def test_at_rest_it_is_the_documented_ciphertext(run, image, design):
    run(design, "fill", PAGES, ROUNDS)
    stored = Image(image)
    first = stored.first_page(MAGIC)
    salt = bytes(stored.page(first)[24:40])
    keys = HKDF(hashes.SHA256(), 96, salt, b"sspsim object").derive(b"key")
    for page, text in enumerate(shown(ROUNDS - 1)):
        xts = Cipher(algorithms.AES(keys[:64]), modes.XTS(struct.pack("<QQ", page, 0)))
        plain = xts.decryptor().update(bytes(stored.page(first + PRIMARY + page)))
        assert plain == (bytes(100) + text.encode()).ljust(4096, b"\0")
        tag = stored.page(first + RECORDS)[page * LINE + 16 :][:32]
        assert tag == hmac.digest(keys[64:], struct.pack("<Q", page) + plain, "sha256")
        assert not any(stored.page(first + SECOND + page))


@pytest.mark.parametrize(
    ("design", "config", "domain", "leaks"),
    [
        ("gpmo", None, "adr", True),
        ("lpmo", None, "media", False),
        ("lpmo", None, "eadr", False),
        ("lpmo", "cxl-c", "adr", False),
    ],
)
def test_a_cut_leaves_a_whole_psync_and_only_gpmo_leaks(
    run, show, image, design, config, domain, leaks
):
    machine = {"config": config, "settings": {"nvram.domain": domain}}
    leaked, found = False, []
    for write in range(20, 1000, 70):
        image.unlink(missing_ok=True)
        if not run(design, "fill", PAGES, ROUNDS, crash_at=write, **machine).power_cut_at:
            break
        leaked |= b"secret" in image.read_bytes()
        found.append([[""] * PAGES, *map(shown, range(ROUNDS))].index(show(design, **machine)))
        assert b"secret" not in image.read_bytes()
    assert leaked == leaks
    assert found == sorted(found)
    assert set(found) == {0, 1, 2}


@pytest.mark.parametrize(
    ("page", "byte", "outcome"),
    [
        (PRIMARY + 1, 4000, [shown(1)[0], "SIGSEGV"]),
        (RECORDS, 3, ["SIGSEGV", shown(1)[1]]),
        (RECORDS, 20, ["SIGSEGV", shown(1)[1]]),
        (RECORDS, 8, shown(1)),
        (SECOND, 100, shown(1)),
        (HEADER, 9, ["Key was rejected by service"]),
        *((HEADER, byte, ["Input/output error"]) for byte in (1, 128, 136, 144)),
    ],
)
def test_no_flipped_bit_is_read_as_data(run, show, image, page, byte, outcome):
    run("lpmo", "fill", PAGES, ROUNDS)
    flip(image, page, byte)
    assert show() == show("gpmo") == outcome


def test_a_flipped_bit_ends_the_run_unless_integrity_is_off(run, show, image):
    run("lpmo", "fill", PAGES, ROUNDS)
    flip(image, PRIMARY, 4000)
    with pytest.raises(RunFailed, match="page 0 of the object a fails its integrity check"):
        show(handles=0)
    assert show(settings={"pmo.integrity": False}) == shown(1)


def test_recovery_protects_what_the_crashed_run_had_synced(run, show, image):
    run("lpmo", "fill", PAGES, ROUNDS, crash_at=400)
    assert show() in map(shown, range(ROUNDS))
    flip(image, PRIMARY, 4000)
    assert show()[0] == "SIGSEGV"


def test_a_later_format_is_refused(run, show, image):
    run("lpmo", "fill", PAGES, ROUNDS)
    flip(image, HEADER, 7, bit=1)
    with pytest.raises(BadInput, match=r"a\.pmo has format 3"):
        show()


@pytest.mark.parametrize(("name", "design"), [("clean", "lpmo"), ("gpmo",) * 2, ("lpmo",) * 2])
def test_objects_of_format_1_open(show, image, name, design):
    """The crashed ones were cut between the commit of the second psync and its end."""
    shutil.copy(TESTS / f"images/v1-objects-{name}.img", image)
    assert show(design) == shown(1)
