"""Two small interfaces that courses teach, as thin layers over the one solver."""

from mdpkit.classroom.agents import GridWorld, MdpAgent, MdpEnv, PolicyAgent, ValueAgent
from mdpkit.classroom.maze import Action, Environment, State
from mdpkit.classroom.planners import Planner, PolicyIterationPlanner, ValueIterationPlanner

__all__ = [
    "Action",
    "Environment",
    "GridWorld",
    "MdpAgent",
    "MdpEnv",
    "Planner",
    "PolicyAgent",
    "PolicyIterationPlanner",
    "State",
    "ValueAgent",
    "ValueIterationPlanner",
]
