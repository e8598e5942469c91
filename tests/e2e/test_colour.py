"""Colour is for a terminal whose user wants it, and changes no text."""

import re

import pytest

from support.terminal import Terminal


@pytest.mark.parametrize("command, painted", [
    ("check exec rm", "\x1b[31mdeny\x1b[0m: exec rm"),
    ("check shell ls", "\x1b[32mallow\x1b[0m: no rule"),
    ("show --policy bad.gate", ":1:1: \x1b[31merror\x1b[0m: "),
    ("lint twice.gate", ":2:1: \x1b[33mwarning\x1b[0m: "),
])
def test_colour_honours_no_color_and_pipes(world, command, painted):
    world.policy("deny exec rm")
    world.write("bad.gate", "alow connect a.test\n")
    world.write("twice.gate", "allow connect a.test\nallow connect a.test\n")
    terminal = Terminal(world)
    try:
        coloured = terminal.output_of(f"TERM=xterm NO_COLOR= postern {command}")
        plain = [terminal.output_of(line) for line in (f"TERM=xterm NO_COLOR=1 postern {command}",
                                                       f"TERM=dumb postern {command}",
                                                       f"TERM=xterm postern {command} 2>&1 | cat")]
    finally:
        terminal.close()
    assert painted in coloured
    assert plain == [re.sub("\x1b\\[[0-9]+m", "", coloured)] * 3
