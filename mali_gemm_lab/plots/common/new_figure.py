"""A figure for a caller who gave none."""

from matplotlib.figure import Figure


def new_figure(size: tuple[float, float] | None = None, constrained: bool = True) -> Figure:
    from matplotlib import pyplot  # only here: callers with their own Figure need no backend

    return pyplot.figure(figsize=size, layout="constrained" if constrained else None)
