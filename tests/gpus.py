"""Stand-ins for GPUs."""

from ragenta.workers.hardware import GIB, Gpu, Gpus

OLD_DRIVER = Gpus(problem="PyTorch cannot use the GPU: The NVIDIA driver is too old.")


def cards(*sizes):
    """Of a card that is sold with so many GB, as little as nine tenths may be free."""
    return Gpus(tuple(Gpu(f"{size} GB card", int(0.9 * size * GIB)) for size in sizes))


def install_gpus(monkeypatch, *sizes, found=None):
    monkeypatch.setattr("ragenta.workers.hardware.visible_gpus", lambda: found or cards(*sizes))
