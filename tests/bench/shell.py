"""Judging a typical command, and a text of 12,000 lines beside one of 120."""

from micro import median_microseconds

MOST_MICROSECONDS = 100
MOST_GROWTH = 1.5


def run(build):
    medians = median_microseconds(build / "shell_bench")
    typical, short, long = medians["typical"], medians["long_text/120"] / 120, medians["long_text/12000"] / 12000
    print(f"a typical command  {typical:5.1f} µs (bar: {MOST_MICROSECONDS})")
    print(f"a line of 120      {short:5.1f} µs")
    print(f"a line of 12,000   {long:5.1f} µs  {long / short:.2f} times (bar: {MOST_GROWTH})")
    return typical <= MOST_MICROSECONDS and long <= MOST_GROWTH * short
