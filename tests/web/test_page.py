"""Each task of the workbench, done in a real Chromium."""

import re
import threading
import time

import pytest

import mdpkit as mk
from mdpkit.course import Assignment
from mdpkit.formats.toml_writer import model_to_toml
from mdpkit.learning.algorithms import ALGORITHMS

START_VALUE, CAPTION, STATE, STEP = "#certificate dd", "#boards figcaption", "#state .state", "#timeline .transport > b"
# A step that is playing may pass between two of Playwright's looks.
KEEP_TITLES = """title => new MutationObserver(() => title.dataset.shown += `${title.textContent};`)
    .observe(title, {childList: true})"""


def written(value):
    return f"{value:.4f}".replace("-", "−")


def start_value(mdp):
    return written(mk.solve(mdp).start_value)


def test_it_opens_on_the_textbook_grid(bench):
    bench.open()
    bench.shows(START_VALUE, "0.7053")
    bench.page.mouse.move(*bench.cell(0, 2, (3, 4)))
    bench.shows("#reading", "(0, 2) · 0.9178 · right")


def test_values_and_picture_follow_each_slider(bench):
    bench.open(model="twelve-cells")
    changes = {}
    for name, position, change in [
        ("Discount γ", "0.5", {"discount": 0.5}),
        ("Slip", "0.35", {"success": 0.65}),
        ("Step reward", "-0.3", {"step_reward": -0.3}),
    ]:
        before = bench.pixels()
        bench.page.get_by_role("slider", name=name).fill(position)
        changes |= change
        bench.shows(START_VALUE, start_value(mk.example("twelve-cells", **changes)))
        assert bench.pixels() != before
    bench.press("Reset")
    bench.shows(START_VALUE, start_value(mk.example("twelve-cells")))


def test_a_quick_drag_ends_on_its_last_position(bench):
    bench.open(model="twelve-cells")
    box = bench.page.locator("[name=discount]").bounding_box()
    bench.page.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + box["height"] / 2)
    bench.page.mouse.down()
    bench.page.mouse.move(box["x"] + 0.3 * box["width"], box["y"], steps=30)
    bench.page.mouse.up()
    bench.settle()
    discount = float(bench.page.input_value("[name=discount]"))
    assert 0.2 < discount < 0.4
    bench.shows(START_VALUE, start_value(mk.example("twelve-cells", discount=discount)))
    bench.press("Undo")
    bench.expect("[name=discount-typed]").to_have_value("0.9")


def test_every_kind_of_board_is_drawn_and_can_be_clicked(bench):
    bench.open()
    firsts = {"bush-taxi": "V", "gambler": "50", "car-rental": "(0, 0)", "happy-end": "start"}
    for name, text in (firsts | {"windy-gridworld": "(3, 0)"}).items():
        before = bench.pixels()
        bench.page.select_option("#model", name)
        bench.shows(START_VALUE, start_value(mk.example(name)))
        bench.expect("#state b").to_have_text(text)
        assert bench.pixels() != before
        box = bench.page.locator(".selection").first.bounding_box()
        bench.page.locator("#boards canvas").first.press("ArrowRight")
        bench.expect("#state b").not_to_have_text(text)
        bench.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        bench.expect("#state b").to_have_text(text)


def test_infinite_values_are_shown_as_such(bench):
    bench.open(model="harbour", discount=1)
    bench.shows(START_VALUE, "∞")
    bench.shows("#backup", "= ∞")
    bench.choose("Policy iteration")
    bench.shows("#fault", "needs finite values")
    bench.choose("Value iteration")
    bench.press("Last step")
    bench.shows(CAPTION, "stopped before it settled")


def test_value_iteration_goes_forwards_and_backwards_with_its_backups(bench):
    bench.open(model="courier")
    bench.choose("Value iteration")
    bench.shows(STATE, "V1 = 0.7800")
    bench.press("Step forward")
    bench.shows(STATE, "V2 = 0.8412")
    bench.page.mouse.click(*bench.cell(1, 0, (3, 2)))
    bench.shows("#backup", "V(b)= max(0.5228,")
    bench.shows("#backup", "0.7200 × 0.7800")
    bench.press("Step back")
    bench.shows(STATE, "V1 = −0.1000")
    bench.press("First step")
    bench.shows("#story", "starts at 0")
    bench.page.locator(STEP).first.evaluate(KEEP_TITLES)
    bench.press("Play")
    bench.expect(STEP).to_have_attribute("data-shown", re.compile("Sweep 1;Sweep 2;"))
    bench.press("Pause")
    bench.press("Last step")
    bench.shows(STEP, "Sweep 12")


def test_policy_iteration_alternates_evaluation_and_improvement(bench):
    bench.open(model="bush-taxi")
    bench.choose("Policy iteration")
    bench.shows(STATE, "10.0000")
    bench.shows("#state .chosen", "wait")
    bench.press("Step forward")
    bench.shows(CAPTION, "actions changed: 1")
    bench.shows("#state .chosen", "leave")
    bench.page.get_by_role("slider", name="Timeline").fill("3")
    bench.shows(CAPTION, "no change")
    bench.shows(STATE, written(mk.solve(mk.example("bush-taxi")).value("V")))


def test_a_learner_stands_beside_the_optimum(bench):
    bench.open(model="cliff-walking", discount=0.9)
    bench.choose("Learning")
    bench.shows(CAPTION, "optimal in every state")
    bench.shows("#boards .board:last-child figcaption", "The certified optimum")
    bench.expect("#timeline .greedy polyline").to_have_attribute("points", re.compile(r"(\S+ ){50}\S+"))
    bench.press("First step")
    bench.shows(CAPTION, "states still wrong: 37")
    bench.page.select_option("#learner [name=algorithm]", "sarsa")
    bench.type("#learner [name=epsilon]", "0.2")
    agent = mk.learn(mk.example("cliff-walking", discount=0.9), "sarsa", 100_000, seed=0, epsilon=0.2)
    bench.shows(STATE, written(agent.value((3, 0))))
    bench.shows(CAPTION, "states still wrong")


def test_a_new_learner_needs_only_its_line_among_the_algorithms(bench, monkeypatch):
    monkeypatch.setitem(ALGORITHMS, "my-learner", ALGORITHMS["q-learning"])
    bench.open(model="courier", method="learning", algorithm="my-learner")
    bench.shows(CAPTION, "my-learner")
    bench.shows("#learner [name=algorithm]", "my-learner")


def test_a_long_job_leaves_the_page_alive_and_can_be_cancelled(bench):
    bench.open(model="twelve-cells", method="learning", algorithm="dyna-q", steps=100)
    bench.page.select_option("#learner [name=steps]", "100000000")
    bench.expect("#working").to_be_visible()
    with bench.page.context.new_page() as other:
        other.goto(f"{bench.address}#model=four-by-three")
        other.get_by_text("0.7053").first.wait_for()
    bench.press("Cancel")
    bench.expect("#working").to_be_hidden()
    bench.expect("#learner [name=steps]").to_have_value("100")
    deadline = time.monotonic() + 20
    while any(thread.name == "workbench job" for thread in threading.enumerate()):
        assert time.monotonic() < deadline, "the job is still running"
        time.sleep(0.05)


def test_cartpole_is_played_with_the_arrow_keys(bench):
    bench.open(view="cartpole")
    bench.page.fill("#cart-speed", "1")
    bench.page.focus("#cart")
    for key, position, angle in (("ArrowRight", r"0\.\d\d m", r"−0\.2"), ("ArrowLeft", r"−0\.\d\d m", r"0\.2")):
        bench.page.keyboard.down(key)
        bench.expect("#cart-readings").to_have_text(re.compile(f"Position{position}.*Angle{angle}"))
        bench.expect("#cart-message").to_have_text(re.compile(r"You lasted (8|9|10|11) steps"))
        bench.page.keyboard.up(key)
        bench.page.wait_for_timeout(1300)  # a push just after a fall starts nothing


def test_a_cartpole_learner_is_trained_and_watched(bench):
    bench.open(view="cartpole")
    before = bench.pixels("#cart")
    bench.press("Train and watch")
    bench.shows("#cart-message", "The learner is playing")
    bench.expect("#cart-readings dd").to_have_text(re.compile(r"^[1-5]\d\d$"))
    assert bench.pixels("#cart") != before
    assert float(bench.page.inner_text("#cart-timeline span.greedy b")) >= 475
    bench.press("First step")
    bench.expect("#cart-message").to_have_text(re.compile(r"The learner lasted \d\d? steps"))


def test_an_exercise_without_states_has_its_worked_solution(bench):
    bench.open(model="sowing")
    bench.press("Worked solution")
    bench.expect("#solution .question").to_be_visible()


def test_languages(bench):
    bench.open()
    for lang, caption, value, move in [
        ("zh", "经验证的最优解", "0.7053", "上"),
        ("fr", "L’optimum certifié", "0,7053", "haut"),
        ("ja", "保証付きの最適解", "0.7053", "上"),
    ]:
        bench.page.select_option("#lang", lang)
        bench.shows(CAPTION, caption)
        bench.shows(START_VALUE, value)
        bench.shows("#state .chosen", move)
        bench.shows("#backup .chosen", f"{move})")
        bench.shows("#backup .chosen", value)


def test_nothing_is_pushed_off_the_screen(bench):
    overflowing = """() => [...document.querySelectorAll("html, header, aside, .stage")].filter((part) =>
        part.scrollWidth > part.clientWidth || (!part.matches("aside") && part.scrollHeight > part.clientHeight)
    ).map((part) => part.id || part.tagName)"""
    bench.open(model="twelve-cells", method="learning")
    for lang in ("en", "fr", "zh", "ja"):
        bench.page.select_option("#lang", lang)
        for width, height in [(1024, 768), (1280, 640), (1920, 1080)]:
            bench.page.set_viewport_size({"width": width, "height": height})
            bench.settle()
            assert bench.page.evaluate(overflowing) == [], (lang, width)


def test_a_link_with_bad_settings_has_a_way_out(bench):
    bench.open(model="four-by-three", discount="much", step="x", method="guess", state=999, lang="tlh")
    bench.shows("#fault", "much")
    bench.press("Reset")
    bench.shows(START_VALUE, "0.7053")


def test_a_training_that_is_left_and_cancelled_does_not_start_again(bench):
    bench.open(model="twelve-cells", method="learning", algorithm="dyna-q", steps=100)
    trainings = []

    def note(request):
        if "100000000" in (request.post_data or ""):
            trainings.append(request)

    bench.page.on("request", note)
    bench.page.select_option("#learner [name=steps]", "100000000")
    bench.expect("#working").to_be_visible()
    bench.click("[value=policy]")
    bench.page.select_option("#lang", "fr")
    bench.page.wait_for_timeout(400)  # longer than an outdated question is given
    assert len(trainings) == 1
    bench.choose("Optimum")
    bench.click("[value=learning]")
    bench.expect("#learner [name=steps]").to_be_visible()
    bench.press("Interrompre")
    bench.settle()
    bench.choose("Apprentissage")
    bench.holds("#learner [name=steps]", "100")
    assert len(trainings) == 2
    bench.page.remove_listener("request", note)


def test_a_seed_that_is_refused_can_be_mended_where_it_was_typed(bench):
    bench.open(model="courier", method="learning", steps=100)
    bench.type("#learner [name=seed]", "1.5")
    bench.shows("#fault", "seed must be a whole number")
    bench.type("#learner [name=seed]", "2")
    bench.shows(STATE, written(mk.learn(mk.example("courier"), steps=100, seed=2).value("a")))


def test_values_that_are_close_have_close_colours(bench):
    bench.open()
    grid = mk.grid((50, 50), 0.8, -0.04, {(0, 49): 1}, 0.9)
    bench.upload("wide.toml", model_to_toml(grid))
    bench.shows("#certificate div:last-child dd", "2,500")
    fills = bench.script("""(async () => {
        const { colours } = (await import("./stage.js")).onStage().boards[0].view;
        return [-0.39, -0.389, 0.9].map((value) => [...Uint8Array.from(colours.of(value).fill.match(/\\w\\w/g),
            (part) => parseInt(part, 16))]);
    })()""")
    assert fills[0] == pytest.approx(fills[1], abs=10)
    assert fills[0][0] > fills[0][2]  # orange
    assert fills[2][0] < fills[2][2]  # blue


def test_a_model_that_no_board_shows_well_opens_as_a_table_that_can_be_searched(bench):
    solution = mk.solve(mk.example("blackjack"))
    bench.open(model="blackjack")
    bench.shows("#found", "The first 200 of 204 states")
    bench.type("#search", "20,10,true")
    bench.expect("#states tbody").to_have_text(f"(20, 10, True){written(solution.value((20, 10, True)))}stick")
    bench.shows(STATE, "(20, 10, True)")
    bench.page.fill("#search", "")
    bench.press("Value")
    bench.shows("#states tbody td", written(solution.values.min()))


def test_a_grid_of_costs_is_painted_with_costs_and_an_error_goes_with_its_cause(bench):
    bench.open()
    bench.upload("costs.toml", model_to_toml(mk.grid("a . G", 1, 1, {"G": 0}, 1, minimize=True, start="a")))
    bench.choose("Cost")
    bench.type("#amount", "much")
    bench.click_cell(0, 1, (1, 3))
    bench.shows("#error", "much")
    bench.type("#amount", "7")
    bench.expect("#error").to_be_hidden()
    bench.click_cell(0, 1, (1, 3))
    bench.shows("#certificate", "Cost from the start7.0000")


def test_on_a_phone_the_board_stays_in_sight_of_each_control(bench):
    bench.page.set_viewport_size({"width": 375, "height": 667})
    bench.open(model="twelve-cells", method="learning", steps=100, lang="fr")
    for control in ("#timeline input", "#brush", "#learner [name=seed]", "[name=discount]", "[name=reward_on]"):
        bench.page.locator(control).evaluate("control => control.scrollIntoView(false)")
        bench.page.locator(control).hover(trial=True)  # which fails if the board covers it
        bench.expect("#boards").to_be_in_viewport(ratio=0.95)
    assert bench.script("document.documentElement.scrollWidth") == 375


def test_practice_marks_a_variant_names_the_mistake_and_then_shows_the_working(bench):
    bench.open(model="courier")
    bench.choose("Practice")
    bench.shows("#score", "Variant")
    bench.open(model="courier", view="practice", variant=3)
    draw = Assignment.open("courier").variant(3).draw
    right, undiscounted = (mk.example("courier", **draw | changes) for changes in ({}, {"discount": 1}))
    bench.type('[name="3.2 V_1(a)"]', f"{mk.solve(right, horizon=1).value('a'):.4f}".replace(".", ","))
    bench.shows("#score", "Score: 1 out of")
    bench.type('[name="3.2 V_2(a)"]', f"{mk.solve(undiscounted, horizon=2).value('a'):.4f}")
    bench.shows("#hints", "No discount")
    bench.expect('[name="3.2 V_2(a)"]').to_have_attribute("aria-invalid", "true")
    bench.press("Show the working")
    bench.shows("#worked", answer := f"{mk.solve(right, horizon=2).value('a'):.4f}")
    bench.page.reload()
    bench.expect('[name="3.2 V_1(a)"]').not_to_have_value("")
    bench.press("New variant")
    bench.holds('[name="3.2 V_1(a)"]', "")
    assert answer not in bench.page.inner_text("#practice")
