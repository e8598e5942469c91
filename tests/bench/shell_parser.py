"""Parsing a typical command, and a script of nearly 1 MiB beside one an eighth as long."""

from micro import median_microseconds

MOST_MICROSECONDS = 10
MOST_GROWTH = 2


def run(build):
    medians = median_microseconds(build / "shell_parser_bench")
    by_lines = sorted((int(name.split("/")[1]), time) for name, time in medians.items())
    one, few, many = (time / lines for lines, time in by_lines)
    print(f"one command   {one:5.1f} µs (bar: {MOST_MICROSECONDS})")
    print(f"2,000 lines   {few:5.1f} µs a line")
    print(f"16,000 lines  {many:5.1f} µs a line  {many / few:.2f} times (bar: {MOST_GROWTH})")
    return one <= MOST_MICROSECONDS and many <= MOST_GROWTH * few
