import pytest

from foundation.hooks import Hook


def hook_of(*functions):
    hook = Hook()
    for function in functions:
        hook.register(function)
    return hook


def fail(text):
    raise ValueError(text)


def test_functions_run_once_each_in_order_of_registration():
    hook = hook_of(str.upper, str.title, str.upper)
    assert hook.run("ab") == ["AB", "Ab"]

    hook.unregister(str.upper)
    assert hook.run("ab") == ["Ab"]


def test_first_and_all_stop_once_the_answer_is_known():
    assert hook_of(lambda text: None, len, fail).first("") == 0
    assert not hook_of(str.islower, str.isdigit, fail).all("ab")
    assert (Hook().first(), Hook().all()) == (None, True)


def test_an_exception_reaches_the_caller():
    with pytest.raises(ValueError, match="refused"):
        hook_of(fail).run("refused")
