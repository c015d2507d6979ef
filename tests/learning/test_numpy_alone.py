import subprocess
import sys

SCRIPT = """
import sys

sys.modules.update(dict.fromkeys(["numba", "scipy", "gymnasium", "cloudpickle", "matplotlib", "pyarrow"]))
import mdpkit as mk
from mdpkit.learning.algorithms import ALGORITHMS

courier = mk.example("courier")
for algorithm in ALGORITHMS:
    mk.learn(courier, algorithm, steps=50, seed=0).save(sys.argv[1])
agent = mk.Agent.load(sys.argv[1], courier).train(1000)
mk.predict(courier, agent, steps=50)
mk.compare(courier, ["sarsa"], steps=20, seeds=2, score_episodes=2)
print(len(agent.score(3).returns), round(agent.assess().optimum, 4))
"""


def test_small_jobs_need_only_numpy(tmp_path):
    done = subprocess.run([sys.executable, "-c", SCRIPT, tmp_path / "agent.npz"], capture_output=True, text=True)
    assert (done.stderr, done.stdout) == ("", "3 0.7325\n")
