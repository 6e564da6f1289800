"""The keywords that the four functions share behave as if each function declared them."""

import inspect

import pytest

import sspsim

FUNCTIONS = [sspsim.run, sspsim.compare, sspsim.sweep, sspsim.crash]
SHARED = dict.fromkeys(["config", "settings", "threads", "tx", "size", "seed", "out"])
SHARED |= dict.fromkeys(["env", "skip", "measure"])
SHARED |= {"persistent_malloc": False, "arguments": (), "progress": False}


@pytest.mark.parametrize("function", FUNCTIONS)
def test_help_lists_each_keyword_with_its_default(function):
    parameters = inspect.signature(function).parameters
    assert {name: parameters[name].default for name in SHARED} == SHARED


@pytest.mark.parametrize("function", FUNCTIONS)
def test_an_unknown_keyword_is_refused(function):
    with pytest.raises(TypeError, match=f"{function.__name__}.* keyword argument 'thread'"):
        function("sps", thread=2)
