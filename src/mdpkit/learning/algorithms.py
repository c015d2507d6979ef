"""The algorithms by name. To add one, write its rule in `kernels/learning/rules` and give it a line here."""

from collections.abc import Callable
from typing import Any, NamedTuple

from mdpkit.kernels.learning.rules.common import Allocator, Rule
from mdpkit.kernels.learning.rules.double_q_learning import DoubleQLearning
from mdpkit.kernels.learning.rules.dyna_q import DynaQ
from mdpkit.kernels.learning.rules.expected_sarsa import ExpectedSarsa
from mdpkit.kernels.learning.rules.monte_carlo import MonteCarlo
from mdpkit.kernels.learning.rules.n_step_sarsa import NStepSarsa
from mdpkit.kernels.learning.rules.off_policy_monte_carlo import OffPolicyMonteCarlo
from mdpkit.kernels.learning.rules.prioritized_sweeping import PrioritizedSweeping
from mdpkit.kernels.learning.rules.q_learning import QLearning
from mdpkit.kernels.learning.rules.sarsa import Sarsa
from mdpkit.kernels.learning.rules.sarsa_lambda import SarsaLambda


class Algorithm(NamedTuple):
    build: Callable[[Allocator], Rule]
    defaults: dict[str, Any]  # of the options that it takes, on a table of states
    needs_table: bool = False


def _monte_carlo(memory: Allocator) -> Rule:
    return OffPolicyMonteCarlo.build(memory) if memory.options.get("off_policy") else MonteCarlo.build(memory)


_OFF_POLICY = {"alpha": "0.5:0", "epsilon": "1:0.1"}
_ON_POLICY = {"alpha": "0.5:0", "epsilon": "1:0.3:0.1:0"}  # to 0, since these learn the policy that they follow
_MULTI_STEP = _ON_POLICY | {"alpha": "0.1:0"}
_RETURNS = {"alpha": "1/n^0.5", "visits": "first", "credit": "to-go", "off_policy": False}

ALGORITHMS = {
    "monte-carlo": Algorithm(_monte_carlo, _ON_POLICY | _RETURNS),
    "q-learning": Algorithm(QLearning.build, _OFF_POLICY),
    "double-q-learning": Algorithm(DoubleQLearning.build, _OFF_POLICY),
    "sarsa": Algorithm(Sarsa.build, _ON_POLICY),
    "expected-sarsa": Algorithm(ExpectedSarsa.build, _ON_POLICY),
    "n-step-sarsa": Algorithm(NStepSarsa.build, _MULTI_STEP | {"n": 4}),
    "sarsa-lambda": Algorithm(SarsaLambda.build, _MULTI_STEP | {"trace_decay": 0.8}),
    "dyna-q": Algorithm(DynaQ.build, _OFF_POLICY | {"planning": 10}, needs_table=True),
    "prioritized-sweeping": Algorithm(PrioritizedSweeping.build, {"epsilon": "1:0.1", "planning": 10}, True),
}
