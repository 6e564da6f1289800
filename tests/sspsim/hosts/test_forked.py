import os

from sspsim.hosts import forked


def test_a_child_whose_parent_has_stopped_listening_ends_quietly(capfd):
    gate, opener = os.pipe()
    child = forked.Child(lambda: os.read(gate, 1))
    child.connection.close()
    os.write(opener, b"x")
    assert (child.reap(), capfd.readouterr().err) == (0, "")
    os.close(gate)
    os.close(opener)
