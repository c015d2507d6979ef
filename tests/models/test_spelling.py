"""A mistyped state is refused, and labels that only look alike are not."""

import pytest

import mdpkit as mk


def ring(live, end):
    """The live states in a circle, with a way out to `end`."""
    rows = [(state, "go", after, 1, 0) for state, after in zip(live, [*live[1:], live[0]], strict=True)]
    return [*rows, (live[0], "leave", end, 1, 0)]


@pytest.mark.parametrize(
    ("meant", "typed"),
    [
        *(
            ("broken", typed)
            for typed in ("borken", "brokn", "brokenn", "brocken", "vroken", "Broken", "broken ", "Borken")
        ),
        ("new", "nwe"),
        ("worn", "worm"),
        ("cassé", "casse"),
        ("in repair", "in_repair"),
        ("in repair", "in repiar"),
        ("worn 2", "wron 2"),
        (("worn", 2), ("wron", 2)),
        (2, "2"),
    ],
)
def test_a_near_miss_is_a_slip(meant, typed):
    rows = ring(["idle", meant], typed)
    with pytest.raises(mk.ModelError, match="if it is an end, list it in `states`") as refusal:
        mk.MDP.from_transitions(rows)
    assert repr(meant) in str(refusal.value)
    assert repr(typed) in str(refusal.value)
    assert mk.MDP.from_transitions(rows, states=[typed]).terminal_states == [typed]


@pytest.mark.parametrize(
    ("live", "end"),
    [
        (["state1", "state2"], "state3"),
        (["level 1", "level 12"], "level 21"),
        (["room A", "room B"], "room C"),
        (["roomA", "hall"], "roomB"),
        (["stage II", "stage VII"], "stage VIII"),
        (["HTH", "start"], "HHT"),
        (["good", "fair"], "fail"),
        (["hold", "old"], "sold"),
        (["employed", "idle"], "unemployed"),
        (["xo_ox", "xooxb", "xobxb"], "xooxx"),
        ([(1, 10), (1, 11)], (11, 0)),
        (["1", "2"], "-1"),
    ],
)
def test_numbered_labels_codes_and_usual_ends_are_meant(live, end):
    assert mk.MDP.from_transitions(ring(live, end)).terminal_states == [end]


def test_a_slip_in_the_state_of_a_row():
    with pytest.raises(mk.ModelError, match=r"'wron' is never reached.*'worn'"):
        mk.MDP.from_transitions([*ring(["new", "worn"], "end"), ("wron", "repair", "new", 1, 0)])


def test_a_slip_in_a_step_function():
    def step(state):
        return [row[1:] for row in ring(["new", "broken"], "borken") if row[0] == state]

    with pytest.raises(mk.ModelError, match=r"'borken'.*'broken'.*`terminal`"):
        mk.MDP.from_function("new", step)
    assert mk.MDP.from_function("new", step, terminal=["borken"]).terminal_states == ["borken"]


@pytest.mark.parametrize("empty", " -_.e")
def test_the_boards_of_a_game_are_meant(empty):
    def step(board):
        for cell in range(6) if "XXX" not in board and "OOO" not in board else ():
            if board[cell] == empty:
                yield cell, board[:cell] + "XO"[board.count(empty) % 2] + board[cell + 1 :], 1, 0

    assert f"XXX{empty}OO" in mk.MDP.from_function(empty * 6, step).terminal_states
