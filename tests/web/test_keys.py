"""Keys, focus and undo, with real typing, in Chromium and in Firefox."""

import time

import pytest

import mdpkit as mk

VALUE, STATE, STEP = "#certificate dd", "#state .state", "#timeline .transport > b"
STATES, DISCOUNT, SHAPE = "#certificate div:last-child dd", "[name=discount-typed]", (3, 4)


def start_value(name="twelve-cells", **changes):
    return f"{mk.solve(mk.example(name, **changes)).start_value:.4f}".replace("-", "−")


def has_focus(bench, selector):
    return bench.script(f"document.activeElement.matches('{selector}')")


def test_undo_takes_back_the_stroke_and_not_the_number_typed_before_it(each_bench):
    bench, walled = each_bench, start_value(discount=0.5, map="#...\n.#..\n....")
    bench.open(model="twelve-cells")
    bench.click("[value=wall]")
    bench.click(DISCOUNT)
    bench.keys("Control+a", *"0.5")  # which the click on the board enters
    bench.click_cell(0, 0, SHAPE)
    bench.shows(VALUE, walled)
    bench.keys("Control+z")
    bench.shows(VALUE, start_value(discount=0.5))
    bench.holds(DISCOUNT, "0.5")
    bench.keys("Control+Shift+z")
    bench.shows(VALUE, walled)
    bench.keys("Control+z", "Control+z")
    bench.shows(VALUE, start_value())
    bench.holds(DISCOUNT, "0.9")
    bench.keys("Control+y")
    bench.holds(DISCOUNT, "0.5")


def test_undo_in_a_box_drops_the_typing_and_then_the_edits(each_bench):
    bench = each_bench
    bench.open(model="twelve-cells")
    bench.type("#columns", "6")
    bench.shows(STATES, "17")
    bench.keys("7", "Control+z")
    bench.holds("#columns", "6")
    bench.click("[value=wall]")
    bench.click_cell(1, 1, (3, 6))  # a wall already, so no edit
    bench.click_cell(0, 0, (3, 6))
    bench.keys("Control+z")  # without waiting for the stroke
    bench.settle()
    bench.shows(STATES, "17")
    bench.holds("#columns", "6")
    bench.click("#columns")
    bench.keys("Control+z")
    bench.shows(STATES, "11")
    bench.holds("#columns", "4")
    assert bench.script("document.querySelector('#undo').disabled")


def test_opening_a_link_is_an_edit_and_undo_stays_under_the_pointer(each_bench):
    bench, place = each_bench, "document.querySelector('#undo').getBoundingClientRect().toJSON()"
    bench.open(model="twelve-cells")
    before = bench.script(place)
    bench.open(model="forest")
    bench.holds("#model", "forest")
    assert bench.script(place) == before
    bench.click("#undo")
    bench.shows(VALUE, start_value())
    bench.click("#redo")
    bench.holds("#model", "forest")


def test_a_link_is_not_lost_to_a_late_write_of_the_address(each_bench):
    each_bench.open(model="twelve-cells")
    each_bench.script("[location.hash = 'model=forest', history.replaceState(null, '', '#model=twelve-cells')]")
    each_bench.holds("#model", "forest")


def test_the_size_boxes_lose_no_quick_press(each_bench):
    bench = each_bench
    bench.open(model="twelve-cells")
    bench.click("#rows")
    bench.keys("Home", *["ArrowUp"] * 12, "Tab", *["ArrowUp"] * 6)
    bench.shows(STATES, "149")
    bench.holds("#rows", "15")
    bench.holds("#columns", "10")


def test_page_up_and_down_step_the_timeline_and_never_change_the_model(each_bench):
    bench = each_bench
    bench.open(model="twelve-cells", method="value-iteration", step=3)
    bench.script("document.querySelector('#model').focus()")
    bench.keys("PageUp")
    bench.shows(STEP, "Sweep 2")
    bench.click("[value=optimum]")
    bench.shows(VALUE, start_value())
    for control in ("#model", "[name=discount]", "[name=slip]"):
        bench.script(f"document.querySelector('{control}').focus()")
        bench.keys("PageUp", "PageDown", "PageDown")
    bench.settle()
    assert bench.script("document.querySelector('#undo').disabled")


def test_arrows_push_the_cart_as_soon_as_it_opens_and_late_ones_keep_the_score(each_bench):
    bench, message = each_bench, "document.querySelector('#cart-message').textContent"
    bench.open()
    bench.click("[value=cartpole]")
    bench.keys("ArrowLeft")
    bench.settle()
    assert bench.script("document.querySelector('#view :checked').value") == "cartpole"
    deadline = time.monotonic() + 60
    while "You lasted" not in (ending := bench.script(message)):
        assert time.monotonic() < deadline
        bench.keys("ArrowLeft")
    bench.keys("ArrowRight", "ArrowLeft")
    bench.settle()
    assert bench.script(message) == ending


def test_the_keyboard_alone_is_enough(each_bench):
    def tab_to(selector):
        for _ in range(40):
            bench.keys("Tab")
            if has_focus(bench, selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    bench = each_bench
    bench.open(model="twelve-cells")
    tab_to("[name=discount]")
    bench.keys("ArrowLeft")
    bench.shows(VALUE, start_value(discount=0.89))
    tab_to("[name=method]")
    bench.keys("ArrowRight")
    bench.shows(STEP, "Sweep 1")
    bench.keys("PageDown")
    bench.shows(STEP, "Sweep 2")
    bench.keys("ArrowLeft")
    tab_to("#boards canvas")
    bench.settle()
    bench.keys("ArrowUp")
    bench.shows(STATE, "(1, 0)")
    bench.keys("2", "Enter")
    bench.shows(VALUE, start_value(discount=0.89, map="....\n##..\n...."))
    bench.keys("Control+z")
    bench.shows(VALUE, start_value(discount=0.89))
