"""Simulated students. They work the courier's exercises in plain Python, apart from the library."""

from mdpkit.course import Assignment

CELLS = {"a": (0, 0), "M": (0, 1), "b": (1, 0), "c": (1, 1), "d": (2, 0), "H": (2, 1)}
MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}

SWEEPS = """
discount = 0.9
[grid]
map = ["a M", "b c", "d H"]
success = 0.8
step_reward = -0.1
terminal = { M = 1, H = -1 }
[vary]
step_reward = [-0.1, -0.2, -0.5]
success = { from = 0.6, to = 0.9, step = 0.1 }
discount = [0.5, 0.8, 0.9]
[[exercise.questions]]
number = "1"
text = "Carry out four sweeps."
show = "value-iteration"
sweeps = 4
q_tables = 2
"""
EPISODES = [
    "d up b up a right M",
    "b right c up M",
    "d up b up a down b right c down H",
    "d up b right c left b up a right M",
]
LEARNING = (
    SWEEPS.partition("[[exercise")[0]
    + f"""
[exercise.given]
alpha = 0.5
episodes = {EPISODES!r}
[[exercise.questions]]
number = "1"
show = "updates"
[[exercise.questions]]
number = "2"
show = "learned"
"""
)


def variant(source=SWEEPS, seed=0, **style):
    return Assignment(source, **style).variant(seed)


def reward(draw, cell):
    return {"M": 1, "H": -1}.get(cell, draw["step_reward"])


def outcomes(state, action, success):
    (row, column), (down, right) = CELLS[state], MOVES[action]
    names = {cell: name for name, cell in CELLS.items()}
    for (rows, columns), chance in [((down, right), success), ((right, down), None), ((-right, -down), None)]:
        yield names.get((row + rows, column + columns), state), chance or (1 - success) / 2


def sweeps(draw, mistake=None, slip=None, places=None):
    """The responses to SWEEPS. `slip` is (item, amount), and the student goes on from the wrong number."""
    written = {}

    def write(name, value, asked=True):
        value += slip[1] if slip and slip[0] == name else 0
        value = value if places is None or not asked else round(value, places)
        written.update({("1", name): value} if asked else {})
        return value

    discount = 1 if mistake == "no-discount" else draw["discount"]
    values = dict.fromkeys(CELLS, 0)
    for k in range(1, 5):
        old = values if mistake == "in-place" else dict(values)
        for state in "abcd":
            q = {}
            for action in MOVES:
                total = sum(
                    chance * (reward(draw, to) * (discount if mistake == "reward-timing" else 1) + discount * old[to])
                    for to, chance in outcomes(state, action, 1 if mistake == "no-slip" else draw["success"])
                )
                q[action] = write(f"Q_{k}({state}, {action})", total, k <= 2)
            values[state] = write(f"V_{k}({state})", max(q.values()))
            if k <= 2:
                written["1", f"π_{k}({state})"] = max(q, key=q.get)
    return written


def learning(draw, mistake=None, slip=None, places=None):
    """The responses to LEARNING."""
    written, count = {}, 0

    def write(question, name, value):
        value += slip[1] if slip and slip[0] == name else 0
        written[question, name] = value if places is None else round(value, places)
        return written[question, name]

    q = {state: dict.fromkeys(MOVES, 0) for state in CELLS}
    for path in map(str.split, EPISODES):
        for at in range(0, len(path) - 1, 2):
            (state, action, to), count = path[at : at + 3], count + 1
            ahead = q[to][path[at + 3]] if mistake == "sarsa" and at + 3 < len(path) else max(q[to].values())
            paid = reward(draw, to) if mistake != "reward-timing" else reward(draw, state) if at else 0
            target = write("1", f"target_{count}", paid + (1 if mistake == "no-discount" else draw["discount"]) * ahead)
            q[state][action] = write("1", f"Q_{count}({state}, {action})", (q[state][action] + target) / 2)
    for state in "abcd":
        final = {action: write("2", f"Q({state}, {action})", value) for action, value in q[state].items()}
        written["2", f"π({state})"] = max(final, key=final.get)
    return written
