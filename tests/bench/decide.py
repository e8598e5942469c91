"""A decision among 10,000 rules, beside one among 10."""

from micro import median_microseconds

MOST_NANOSECONDS = 2000
MOST_GROWTH = 3


def run(build):
    medians = median_microseconds(build / "decide_bench")
    few, many = 1000 * medians["decision/10"], 1000 * medians["decision/10000"]
    print(f"10 rules      {few:6.0f} ns")
    print(f"10,000 rules  {many:6.0f} ns (bar: {MOST_NANOSECONDS})  {many / few:.2f} times (bar: {MOST_GROWTH})")
    return many <= MOST_NANOSECONDS and many <= MOST_GROWTH * few
