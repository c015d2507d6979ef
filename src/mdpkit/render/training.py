"""The result of training an agent, as text or as JSON."""

from collections.abc import Iterator
from textwrap import fill
from typing import NamedTuple, Self

import numpy as np

from mdpkit.errors import ConvergenceError, ModelError
from mdpkit.learning.agent import Agent
from mdpkit.learning.assessment import Assessment
from mdpkit.learning.settings import describe
from mdpkit.planning.results.simulation import Episodes
from mdpkit.render import results
from mdpkit.render.columns import lined_up
from mdpkit.render.terminal import MOST_DRAWN, arrow_grid, shown

MOST_LISTED = 30
WIDTH = 100


class Report(NamedTuple):
    agent: Agent
    score: Episodes
    assessment: Assessment | None
    interrupted: bool
    doubt: str | None = None  # why a known model could not be solved

    @classmethod
    def of(cls, agent: Agent, episodes: int, interrupted: bool) -> Self:
        score = agent.score(episodes)
        try:
            return cls(agent, score, agent.assess(), interrupted)
        except (ConvergenceError, ModelError) as error:
            return cls(agent, score, None, interrupted, str(error))

    def as_json(self) -> Iterator[str]:
        agent, score, assessment = self.agent, self.score, self.assessment
        summary = {
            "algorithm": agent.algorithm,
            "seed": agent.seed,
            "steps": agent.steps,
            "episodes": agent.episodes,
            "interrupted": self.interrupted,
            "compiled": agent.compiled,
            "preset": agent.preset,
            **agent.settings,
            "score_episodes": len(score.returns),
            "mean_return": score.mean,
            "interval": score.interval,
            "mean_length": score.lengths.mean(),
            "cut_short": score.cut_short,
            "start_value": assessment and assessment.value,
            "optimal_start_value": assessment and assessment.optimum,
            "error_bound": assessment and assessment.error_bound,
        }
        if agent.settings.get("features") == "tiles":
            return results.as_json(summary, ())
        actions = np.fromiter(map(agent.policy.get, agent.states), object, len(agent.states))
        return results.as_json(summary, results.json_records(agent.states, {"value": agent.values, "action": actions}))

    def as_text(self) -> str:
        agent = self.agent
        done = f"{agent.steps:,} steps, {agent.episodes:,} episodes, seed {agent.seed}"
        origin = f"Settings ({agent.preset} preset)" if agent.preset else "Settings"
        settings = fill(f"{origin}: {describe(agent.settings)}", WIDTH, subsequent_indent="  ", break_on_hyphens=False)
        parts = [[f"{agent.algorithm} on {agent.name}: {done}", settings], self._policy(), list(self._scores())]
        return "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"

    def _policy(self) -> list[str]:
        """The greedy policy beside the optimal one, where the model is small."""
        if not self.assessment:
            return []
        learned, optimal = self.assessment.learned, self.assessment.optimal
        if (layout := learned.mdp.layout) and max(layout.shape) <= MOST_DRAWN // 2:
            grids = zip(arrow_grid(learned.policy, layout), arrow_grid(optimal.policy, layout), strict=True)
            return lined_up([("learned", "optimal"), *grids], [False, False], gap=4)
        if len(learned.mdp.states) > MOST_LISTED:
            return []
        rows = [("state", "action", "learned value", "optimal action", "optimal value")]
        for state in filter(learned.mdp.actions, learned.mdp.states):
            mine = shown(learned.action(state)), f"{self.agent.value(state):.4f}"
            best = " or ".join(map(shown, optimal.best_actions(state))), f"{optimal.value(state):.4f}"
            rows.append((shown(state), *mine, *best))
        return lined_up(rows, [False, False, True, False, True])

    def _scores(self) -> Iterator[str]:
        agent, score, assessment = self.agent, self.score, self.assessment
        (low, high), mdp = score.interval, agent.run.task.mdp
        kind = "cost" if mdp and mdp.minimize else "return"
        kind = f"discounted {kind}" if mdp and agent.discount < 1 else kind
        mean = f"mean {kind} {score.mean:.5g} (95%: {low:.5g} to {high:.5g})"
        yield f"Score on {len(score.returns):,} fresh episodes: {mean}"
        yield f"Mean length: {score.lengths.mean():.5g}; {score.cut_short:,} episodes reached the step limit"
        if assessment:
            values = f"{assessment.value:.6g}, against the optimum {assessment.optimum:.6g}"
            bound = f"error at most {assessment.error_bound:.1e}"
            unlimited = " and with no step limit" if assessment.optimal.mdp.time_limit else ""
            yield f"Exact value from the start, at discount {agent.discount:g}{unlimited}: {values} ({bound})"
        elif self.doubt:
            yield f"The exact value is not known: {self.doubt}"
