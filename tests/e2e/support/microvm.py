"""What a world needs to boot a microVM."""

import shutil
from pathlib import Path

KERNEL = Path(__file__).parents[3] / "build-tools" / "kernel"


def prepare_microvm(world):
    """Has the world use emulation and a copy of the kernel, since its user may have no way into the checkout."""
    shutil.copytree(KERNEL, world.root / "kernel")
    world.env.update(POSTERN_MICROVM_KERNEL=str(world.root / "kernel"), POSTERN_MICROVM_ACCEL="emulation")
    return world
