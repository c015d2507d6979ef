import io
import sys

import gymnasium
import pytest
from PIL import Image

import mdpkit as mk
from mdpkit.cli import main

CORRIDOR = 'discount = 0.5\nstart = "S"\n[grid]\nmap = "S . G"\nstep_reward = -1\nterminal = { G = 10 }\n'


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Runs a command on some input, and gives its status, its lines and its errors."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corridor.toml").write_text(CORRIDOR)

    def run(command, typed="", terminal=False):
        stdin = io.TextIOWrapper(io.BytesIO(typed if isinstance(typed, bytes) else typed.encode()))
        monkeypatch.setattr(stdin, "isatty", lambda: terminal)
        monkeypatch.setattr(sys, "stdin", stdin)
        status, (out, err) = main(command.split()), capsys.readouterr()
        return status, out.splitlines(), err

    return run


@pytest.mark.parametrize(
    "command",
    [
        "solve courier",
        "solve courier --figure q",
        "solve bush-taxi --figure convergence",
        "treasure 4 --treasure 3,3 --start 0,0",
        "explain sowing",
        "evaluate courier --policy uniform",
        "learn courier --steps 500 --seed 0",
    ],
)
def test_plot_writes_a_picture_beside_the_usual_output(run, command):
    status, lines, _ = run(f"{command} --plot out.png")
    assert (status, len(lines) > 3, Image.open("out.png").width > 300) == (0, True, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [("--plot out.jpg", "must end in"), ("--figure q", "add --plot"), ("--plot a.png --figure x", "Unknown figure")],
)
def test_a_wrong_plot_is_refused_before_the_work(run, options, message):
    status, lines, errors = run(f"solve courier {options}")
    assert (status, lines, message in errors) == (1, [], True)


@pytest.mark.parametrize(
    "typed", ["right\nright\n", "3\n3", " RIGHT \r\n\r\nr\r\n", "\ufeffright\n３\n", "right\nright\nleft\n"]
)
def test_actions_are_read_by_name_or_number_as_people_type_them(run, typed):
    status, lines, errors = run("play corridor.toml", typed)
    assert (status, errors, lines[0]) == (0, "", "  @ . G")
    assert "Step 2: right, reward 10, score 9" in lines
    assert lines[-4:] == [
        "The episode ended after 2 steps.",
        "Discounted reward (at 0.5): 4. The optimum from this start is 4 on average.",
        "Every move was optimal.",
        "Score: 9",
    ]


def test_what_the_slips_lose_adds_up_to_the_gap(run):
    _, lines, _ = run("play corridor.toml", "up\nright\nleft\nright\nright\n")
    assert lines[-5:] == [
        "Discounted reward (at 0.5): -1.25. The optimum from this start is 4 on average.",
        "Optimal moves: 3 of 5. The others lost 5.25 on average:",
        "  step 1, in S: up lost 3; best: right",
        "  step 3, in (0, 1): left lost 2.25; best: right",
        "Score: 6",
    ]


@pytest.mark.parametrize("typed", [b"rigth\nright\n", b"\xff\xfe\n9\nright\nq\nright\n"])
def test_a_wrong_action_takes_no_step_and_the_input_may_end_early(run, typed):
    status, lines, errors = run("play corridor.toml", typed)
    assert (status, lines[-1], "is not one action here" in errors) == (0, "Score: -1", True)
    assert "Stopped after 1 step." in lines


def test_at_a_terminal_enter_repeats_the_last_action(run):
    assert run("play corridor.toml", "r\n\n", terminal=True)[1][-1] == "Score: 9"


def test_a_number_that_names_an_action_is_not_taken_for_a_position(run, tmp_path):
    (tmp_path / "m.csv").write_text("state,action,next_state,probability,cost\na,2,z,1,20\na,1,z,1,10\na,5,z,1,50\n")
    _, lines, errors = run("play m.csv", "0\n2\n")
    assert "'0' is not one action" in errors
    assert lines[-2:] == ["  step 1, in a: 2 lost 10; best: 1", "Score: 20"]


def test_cells_without_names_show_their_rewards(run):
    assert run("play four-by-three")[1][:3] == ["  . . . +1", "  . # . -1", "  @ . . ."]


def test_a_large_grid_shows_only_the_cells_around_the_player(run):
    lines = run("play treasure --set n=100 --set start=50,99")[1]
    assert (lines[6].split(), lines[13]) == (["."] * 24 + ["@"], "State: (50, 99)")


def test_the_exit_from_an_end_cell_is_taken_unasked(run):
    assert run("play corridor.toml --set reward_on=occupancy", "r\nr\n")[1][-1] == "Score: 8"


def test_moves_are_not_judged_against_an_infinite_total(run):
    _, lines, _ = run("play bush-taxi --set start=V --discount 1", "wait\n")
    assert lines[-2].startswith("An infinite total cannot rank the moves.")


def test_an_environment_with_a_table_is_judged_at_the_discount_given(run):
    _, lines, _ = run("play FrozenLake-v1 --optimal --set is_slippery=false --set discount=0.5")
    assert lines[-3] == "Discounted reward (at 0.5): 0.03125. The optimum from this start is 0.03125 on average."


def test_hints_and_the_optimal_policy_follow_the_horizon(run):
    _, lines, _ = run("play bush-taxi --set start=V --optimal --hints --horizon 2")
    assert (lines[1], lines[-1]) == ("Values: wait 1.9, leave 1.71", "Score: 2")


@pytest.mark.parametrize("name", ["CartPole-v1", "FrozenLake-v1", "Taxi-v4", "Blackjack-v1", "MountainCar-v0"])
def test_an_environment_plays_as_it_does_in_gymnasium(run, name):
    env, score, over = gymnasium.make(name), 0, False
    env.reset(seed=5)
    while not over:
        _, reward, *ends, _ = env.step(1)
        score, over = score + reward, any(ends)
    status, lines, _ = run(f"play {name} --seed 5", "1\n" * 300)
    assert (status, lines[-1], "\x1b" in "".join(lines)) == (0, f"Score: {score:g}", False)


def test_a_saved_agent_is_watched(run):
    mk.learn(mk.load("corridor.toml"), steps=500, seed=0).save("agent.npz")
    assert run("play corridor.toml --agent agent.npz")[1][-2:] == ["Every move was optimal.", "Score: 9"]
    mk.Agent("CartPole-v1", seed=0).save("pole.npz")
    assert run("play CartPole-v1 --agent pole.npz --max-steps 5")[1][-1] == "Score: 5"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("play CartPole-v1 --optimal", "no table"),
        ("play Pendulum-v1", "must be discrete"),
        ("play courier --agent corridor.toml", "corridor.toml"),
        ("play courier --max-steps 0", "--max-steps"),
        ("play courier --criterion best", "Unknown criterion"),
    ],
)
def test_a_game_that_cannot_be_played_is_refused_before_it_starts(run, command, message):
    status, lines, errors = run(command, "0\n")
    assert (status, lines, message in errors) == (1, [], True)


def test_a_window_takes_the_arrow_keys(run, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame = pytest.importorskip("pygame")
    keys = iter([pygame.K_LEFT, pygame.K_RIGHT, pygame.K_RIGHT, pygame.K_ESCAPE])
    monkeypatch.setattr(pygame.event, "wait", lambda _: pygame.event.Event(pygame.KEYDOWN, key=next(keys), unicode=""))
    assert run("play corridor.toml --window", terminal=True)[1][-1] == "Score: 8"
