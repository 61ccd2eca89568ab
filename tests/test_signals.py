import gc
import importlib.machinery
import signal
import time

import pytest

from arcade_jax import signals

POLITE = [signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU]


def wait_for_it():
    for _ in range(3000):
        time.sleep(0.01)
    pytest.fail("the signal was lost")


@pytest.fixture
def handler():
    """Sets a host's handlers for one test."""
    before = {number: signal.getsignal(number) for number in POLITE}
    for number in POLITE:
        signal.signal(number, signal.SIG_DFL)
    yield signal.signal
    for number, action in before.items():
        signal.signal(number, action)


@pytest.mark.parametrize("number", POLITE)
def test_a_deferred_signal_lets_the_block_finish_and_then_raises(handler, number):
    seen = []

    def save():
        with signals.deferred() as received:
            signal.raise_signal(number)
            seen.append(received())

    with pytest.raises(SystemExit, match=str(128 + number)):
        save()
    assert (seen, signal.getsignal(number)) == ([number], signal.SIG_DFL)


def test_nohup_still_ignores_a_closed_terminal(handler):
    handler(signal.SIGHUP, signal.SIG_IGN)
    with signals.deferred() as received:
        signal.raise_signal(signal.SIGHUP)
        assert not received()


def test_a_hosts_handler_is_called_once_the_block_has_saved(handler):
    events = []
    handler(signal.SIGTERM, lambda *_: events.append("host"))

    def save():
        with signals.deferred():
            signal.raise_signal(signal.SIGTERM)
            events.append("saved")

    with pytest.raises(SystemExit):
        save()
    assert events == ["saved", "host"]


@pytest.mark.parametrize(("echo_seconds", "saved"), [(1e6, [True]), (0, [])])
def test_a_second_ctrl_c_leaves_at_once_but_an_echo_does_not(monkeypatch, echo_seconds, saved):
    monkeypatch.setattr(signals, "_ECHO_SECONDS", echo_seconds)
    done = []

    def save():
        with signals.deferred():
            signal.raise_signal(signal.SIGINT)
            signal.raise_signal(signal.SIGINT)
            done.append(True)

    with pytest.raises(KeyboardInterrupt):
        save()
    assert done == saved


def test_ctrl_c_inside_a_callback_of_the_collector_is_not_lost(capsys):
    def interrupted(*_):
        gc.callbacks.remove(interrupted)
        signal.raise_signal(signal.SIGINT)

    reached = []

    @signals.stopping()
    def work():
        gc.callbacks.append(interrupted)
        gc.collect()
        try:
            wait_for_it()
        except KeyboardInterrupt:
            time.sleep(0.2)  # cleaning up is not interrupted again
            reached.append("clean")
            raise

    with pytest.raises(KeyboardInterrupt):
        work()
    assert (reached, capsys.readouterr().err) == (["clean"], "")


def test_ctrl_c_waits_until_a_native_module_has_started():
    reached = []

    class Loader(importlib.machinery.ExtensionFileLoader):
        def exec_module(self, module):
            signal.raise_signal(signal.SIGINT)
            reached.append("its end")

    @signals.stopping()
    def work():
        Loader("native", "native.so").exec_module(None)
        wait_for_it()

    with pytest.raises(KeyboardInterrupt):
        work()
    assert reached == ["its end"]
