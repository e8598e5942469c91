"""Runs a Google Benchmark program."""

import json
import subprocess


def median_microseconds(program):
    """The processor time of each of its benchmarks, by name."""
    output = subprocess.check_output([program, "--benchmark_format=json", "--benchmark_repetitions=5",
                                      "--benchmark_enable_random_interleaving=true", "--benchmark_time_unit=us"])
    return {each["run_name"]: each["cpu_time"] for each in json.loads(output)["benchmarks"]
            if each.get("aggregate_name") == "median"}
