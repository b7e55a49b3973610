"""Counts of the work that a config gives one compute unit. An estimate is their weighted sum."""

from collections.abc import Mapping

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.values import ceil_div
from mali_gemm_lab.families.bases.grouped_config import GroupedConfig

# Of NVIDIA's recent GPUs. A work-item's registers are a guess.
_UNIT_ITEMS, _UNIT_REGISTERS, _CACHED_BYTES = 2048, 65536, 24e6
_PLAIN_REGISTERS, _REGISTERS_PER_SUM = 40, 1.5


def work_terms(config: GroupedConfig, job: Job, device: DeviceInfo) -> dict[str, float]:
    problem, units, items = job.problem, device.compute_units, config.group
    m, n, k, batch = problem.m, problem.n, problem.k, problem.batch
    rows, tiles, depth, splits = config.grid(problem, device)
    _, columns, step = config.tile
    all_groups, passes = tiles * batch * splits, depth // step
    # The busiest unit gets so many groups, and runs them in so many rounds.
    groups = ceil_div(all_groups, units)
    sums = rows * columns * config.slices / items
    registers = items * (_PLAIN_REGISTERS + _REGISTERS_PER_SUM * sums)
    rounds = ceil_div(groups, max(1, int(min(_UNIT_ITEMS / items, _UNIT_REGISTERS / registers))))
    planes = splits if splits > 1 else 0
    packs = config.packs_rhs(problem) and not problem.rhs_constant
    ragged_k, ragged_n, moved_bytes = k % 4 != 0, n % 4 != 0, job.moved_bytes
    return {
        "launch": 1,
        "further launches": (splits > 1) + packs,
        "planes": planes,
        "cells passed on": (planes * m + packs * k) * n * batch / units,
        "bytes": moved_bytes / units,
        "uncached bytes": max(0, moved_bytes - _CACHED_BYTES) / units,
        "work-items": groups * items,
        "multiplies": groups * rows * columns * depth,
        "steps": groups * depth,
        "lhs cells": groups * rows * depth,
        "ragged lhs cells": groups * rows * depth * ragged_k,
        "rhs cells": all_groups / units * columns * min(depth, k),
        "ragged rhs cells": groups * columns * depth * ragged_n,
        "rhs reads": groups * items * config.n0 * config.k0 * passes,
        "added sums": groups * items * sums * (config.slices > 1),
        "ragged stores": groups * rows * columns * ragged_n,
        "passes in a row": rounds * passes,
        "lhs reads in a row": rounds * passes * config.k0 * rows,
        "stores in a row": rounds * sums,
    }


def weighted_sum(weights: Mapping[str, float], terms: Mapping[str, float]) -> float:
    return sum(weight * terms[name] for name, weight in weights.items())
