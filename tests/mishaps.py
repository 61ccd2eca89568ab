"""What can befall a training process. Each function runs in a `processes.Child`."""

import functools
import os
import resource
import signal
import sys
import threading

import arcade_jax
from arcade_jax.training.program import Program

_CHANGES = ("os.rename", "os.mkdir", "os.truncate", "os.remove", "os.rmdir")


def train_until_killed(preset, settings, changes=None, delay=0.0):
    """SIGKILL comes `delay` seconds after so many changes to the run folder; else, their count."""
    seen, folder = 0, str(settings["run_dir"])

    def watch(event, arguments):
        nonlocal seen
        writes = event in _CHANGES or (event == "open" and arguments[2] & os.O_WRONLY)
        if writes and folder in str(arguments[0]):
            seen += 1
            if seen == changes:
                threading.Timer(delay, os.kill, (os.getpid(), signal.SIGKILL)).start()

    sys.addaudithook(watch)
    arcade_jax.train(preset, resume=True, quiet=True, **settings)
    return seen


def resume_with_files_up_to(size, run_dir, total_steps):
    """The nearest thing to a full disk that needs no privileges."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # pytest's capture is a file too
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    arcade_jax.resume(run_dir, total_steps=total_steps, quiet=True)


def try_each_under_caps(cases):
    """Returns the error of each `train`. Using 2 GB more, or 20 s, ends the process."""
    import jax
    import psutil

    jax.numpy.zeros(1).block_until_ready()
    memory = psutil.Process().memory_info().vms + 2 * 10**9
    resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    errors = []
    for preset, settings in cases:
        try:
            arcade_jax.train(preset, quiet=True, **settings)
        except arcade_jax.InputError as error:
            errors.append(str(error))
    return errors


def command_on_loopback(words, pre_empted=False):
    """Runs the command. JAX's own choice would be to exchange arrays at the host's address."""
    from jax._src.lib import _jax

    from arcade_jax.cli.main import main

    gloo = _jax.make_gloo_tcp_collectives
    _jax.make_gloo_tcp_collectives = functools.partial(gloo, hostname="127.0.0.1")
    advance = Program.advance
    if pre_empted:
        Program.advance = lambda *given: signal.raise_signal(signal.SIGTERM) or advance(*given)
    try:
        return main(words)
    except SystemExit as leaving:
        return leaving.code
