import numpy as np
import pytest

import mali_gemm_lab as lab
from benchmarks.replay import Recording, alone, at_random, together
from mali_gemm_lab.sweeps.tune.candidate_space import CandidateSpace
from mali_gemm_lab.sweeps.tune.prices import Prices
from mali_gemm_lab.sweeps.tune.search import Search
from mali_gemm_lab.sweeps.tune.speed_model import SearchSettings

PROBLEM = lab.Problem(64, 64, 64)
CONFIGS = lab.space("native", m0=[1, 2, 4, 8], n0=[2, 4, 8], lws=[None, (8, 1, 1), (4, 4, 1)])


@pytest.mark.parametrize("name", ["cpu", "gpu"])
def test_a_tenth_of_a_recorded_space_comes_within_three_percent(name):
    recording = Recording.read(name)
    problems = recording.scored

    assert np.mean(together(recording, problems, SearchSettings())) < 3
    by_chance = np.mean(at_random(recording, problems))
    assert np.mean(alone(recording, problems, SearchSettings())) < by_chance / 2


def test_each_admitted_candidate_is_proposed_once_even_if_all_fail():
    search, proposed = (
        Search(CandidateSpace.of(CONFIGS), lambda problem, number: number % 5 > 0),
        [],
    )
    while batch := search.ask(PROBLEM, 4):
        proposed += batch
        for number in batch:
            search.tell(PROBLEM, number, None)

    assert sorted(proposed) == [number for number in range(len(CONFIGS)) if number % 5]
    assert search.exhausted(PROBLEM)


def test_the_winner_of_the_most_similar_shape_comes_first():
    search = Search(CandidateSpace.of(CONFIGS))
    search.hear(lab.Problem(1, 4096, 512), 3)
    search.tell(lab.Problem(60, 64, 80), 30, 5.0)
    search.tell(lab.Problem(60, 64, 80), 31, 9.0)

    assert search.ask(PROBLEM, 2) == [30, 3]


def test_dear_builds_make_the_search_try_local_sizes_instead():
    def builds(build_s):
        space = CandidateSpace.of(CONFIGS)
        search = Search(space, prices=Prices(space, {PROBLEM: 0.01}, build_s, 0))
        return len(set(space.build_of[search.ask(PROBLEM, 9)]))

    assert builds(1.0) == 3 < builds(0.0)


def test_a_batch_ends_when_its_seconds_are_spent():
    space = CandidateSpace.of(lab.space("native", m0=[1, 2, 4, 8], n0=[2, 4, 8]))
    search = Search(space, prices=Prices(space, {PROBLEM: 0.01}, 1.0, 0))

    assert len(search.ask(PROBLEM, 12, seconds=2.5)) == 3
