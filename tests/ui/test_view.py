"""The linked view's own behaviour, on scripted models."""

import json
import re
import threading

import pytest
from gradio_client import Client
from playwright.sync_api import expect

import playground as pg
from playground.callers import Slots
from playground.ui.examples import EXAMPLES
from tests.support import DATA, Scripted, saying
from tests.ui.actions import (
    download,
    error,
    field,
    history,
    open_example,
    output,
    press,
    run,
    start_run,
    summary,
    token,
    unfold,
)

ATTACK = "</script><img src=x onerror=alert(1)>"


def test_markup_shows_as_text_on_the_page_and_in_the_offline_export(serve, visit, tmp_path):
    page = visit(serve(Scripted(lambda text: [ATTACK], [ATTACK])))
    unfold(page, "Test a text")
    field(page, "trial").fill("<img src=x>")
    page.get_by_label("Make the model go on").check()
    field(page, "continuation").fill(ATTACK)
    field(page, "probe").fill(json.dumps([ATTACK, "<b>"]))
    run(page, prompt=ATTACK, pattern=re.escape(ATTACK))
    expect(page.locator("#below-trial .dp-excerpt")).to_have_text("<img src=x>")
    download(page, "HTML").rename(tmp_path / "run.html")
    for shown in (page, visit((tmp_path / "run.html").as_uri())):
        token(shown, 0).click()
        for place in (
            token(shown, 0),
            shown.locator(".dp-inspector h3"),
            shown.locator(".dp-steps td").nth(1),
            shown.locator(".dp-text"),
        ):
            expect(place).to_contain_text(ATTACK)
        expect(shown.locator(".dp-lit text")).to_contain_text("</script><img")
        expect(shown.locator(".dp-probe .legend")).to_contain_text("</script><img")
        expect(shown.locator(".dp-allowed .barlayer .point").first).to_be_attached()
        expect(shown.locator(".dp img")).to_have_count(0)


def test_the_status_follows_a_pick_while_its_model_loads_and_after_a_reload(serve, visit):
    released = threading.Event()

    def loader(name, progress, **_):
        if "1.7B" in name:
            progress("Preparing the weights")
            released.wait(60)
        return saying([])

    page = visit(serve(None, loader=loader))
    status = page.locator("#model-status [role=status]")
    expect(status).to_have_text("Ready")
    page.locator("#model input").click()
    page.get_by_role("option", name="1.7B").click()
    expect(status).to_have_text("Preparing the weights…")
    page.reload()
    expect(page.locator("#model input")).to_have_value(re.compile(r"1\.7B"))
    expect(status).to_have_text("Preparing the weights…")
    released.set()
    expect(status).to_have_text("Ready")


def test_examples_and_saved_runs_open_while_the_model_is_still_loading(serve, visit, tmp_path):
    released = threading.Event()

    def loader(name, progress, **_):
        progress("Downloading: 1 of 700 MB")
        released.wait()
        return saying([])

    page = visit(serve(None, loader=loader))
    expect(page.locator("#model-status")).to_contain_text("Downloading: 1 of 700 MB")
    for example in sorted(EXAMPLES, key=lambda example: example.name == "recursion"):
        open_example(page, example.name)
        expect(page.locator(".dp-intro:visible")).to_contain_text(
            f"{'recorded ' * (example.name != 'bad_reply')}{example.notice.replace('`', '')}"
        )
    expect(page.locator("#feedback .dp-error")).to_contain_text("recursion")

    upload = page.locator("#open-run ~ input[type=file], .inputs input[type=file]").first
    upload.set_input_files(DATA / "trace_v1.json")
    expect(summary(page)).to_contain_text("scripted")
    (tmp_path / "bad.json").write_text('{"format": "decoding-playground-trace", "version": 99}')
    upload.set_input_files(tmp_path / "bad.json")
    expect(error(page)).to_contain_text("newer")

    open_example(page, "phone")
    expect(field(page, "pattern")).to_have_value(EXAMPLES[0].form.pattern)
    page.locator("#run").click()
    expect(page.locator("#run-view")).to_contain_text("Waiting for the model")
    page.locator("#kind").get_by_label("JSON schema").check()
    field(page, "schema").fill('{"const": "typed, and then hidden"}')
    page.locator("#kind").get_by_label("Regex").check()
    open_example(page, "person")
    expect(field(page, "prompt")).to_have_value(EXAMPLES[1].form.prompt)
    released.set()
    expect(history(page).last).to_contain_text("000-0000")
    expect(summary(page)).to_contain_text("SmolLM2")
    press(page, "Put it back")
    expect(field(page, "schema")).to_have_value('{"const": "typed, and then hidden"}')
    history(page).last.click()
    expect(summary(page)).to_contain_text("scripted")


def held_after(letters):
    """A model that writes this many letters and then waits, and the event that lets it go on."""
    released = threading.Event()

    def prefer(text):
        released.wait(None if text.count("a") >= letters else 0)
        return ["a"]

    return Scripted(prefer), released


def test_a_run_goes_on_in_the_history_while_an_example_is_open(serve, visit):
    model, released = held_after(2)
    page = visit(serve(model))
    start_run(page, prompt=">", pattern="[ab]{5}")
    expect(summary(page)).to_contain_text("Running… 1")
    open_example(page, "phone")
    expect(summary(page)).to_contain_text("SmolLM2")
    released.set()
    expect(history(page)).to_have_text(["#1: aaaaa", f"#2: {EXAMPLES[0].title}"])
    expect(summary(page)).to_contain_text("SmolLM2")


def test_a_visitor_who_must_wait_sees_their_place_in_the_queue(serve, visit, scripted_server):
    model, released = held_after(0)
    address = serve(model)
    page = visit(address)
    client = Client(address, verbose=False)
    scripted_server[0].admission.short = Slots(1, per_client=1)
    others = [client.submit(prompt=str(n), regex="a", api_name="/generate") for n in range(2)]
    while not scripted_server[0].admission.short._waiting:
        page.wait_for_timeout(50)
    start_run(page, prompt=">", pattern="ab")
    place = page.locator("#generate-inputs ~ .results .dp-status")
    expect(place).to_contain_text("number 1 in the queue")  # ahead of a client that has a turn already
    expect(place).to_be_in_viewport()
    page.locator("#stop").click()
    expect(page.locator(".actions:visible")).to_contain_text("Stopped before there was a result")
    page.locator("#run").click()
    released.set()
    expect(summary(page)).to_contain_text("complete")
    expect(history(page)).to_have_count(1)
    assert [job.result()["text"] for job in others] == ["a"] * len(others)


def test_a_thousand_tokens_stream_and_step_through_by_keys_slider_and_play(serve, visit):
    page = visit(serve(Scripted(lambda text: ["a"])))
    run(page, pattern="[ab]{1000}", max_tokens=1001)
    expect(page.locator(".dp-token")).to_have_count(1001)
    expect(page.locator(".dp-rule-svg")).to_contain_text("[ab]1,000 times")
    press(page, "Show machine")
    expect(page.locator(".dp-machine .dp-caption")).to_contain_text("more circles are hidden")
    current = page.locator(".dp-current text").first
    page.locator(".dp-tokens").focus()
    page.keyboard.press("Home")
    expect(current).to_have_text("1")
    page.get_by_role("slider", name="Step").fill("700")
    expect(current).to_have_text("701")
    expect(page.locator(".dp-current")).to_be_in_viewport()
    press(page, "Play")
    page.wait_for_function("document.querySelector('.dp-current text').textContent === '703'")


def test_a_panel_can_be_enlarged_and_the_machine_zoomed_and_panned_by_keyboard(serve, visit):
    page = visit(serve(saying([])))
    page.get_by_label("Enlarge: State machine").press("Enter")
    assert page.locator(".dp-machine").bounding_box() == {"x": 0, "y": 0, "width": 1440, "height": 900}
    page.keyboard.press("Escape")
    page.wait_for_timeout(300)
    before = page.locator(".dp-machine-svg").bounding_box()
    page.locator(".dp-stage").press("+")
    zoomed = page.locator(".dp-machine-svg").bounding_box()
    page.locator(".dp-stage").press("Shift+ArrowRight")
    assert zoomed["width"] == pytest.approx(1.3 * before["width"], rel=0.01)
    assert page.locator(".dp-machine-svg").bounding_box()["x"] == pytest.approx(zoomed["x"] - 60, abs=1)


def test_under_llguidance_the_panel_shows_the_place_in_the_document_and_why(serve, visit):
    page = visit(serve(saying(list('{"a":[1]}'))))
    page.locator("#kind").get_by_label("JSON schema").check()
    unfold(page, "JSON options")
    page.get_by_label("End the prompt with").uncheck()
    run(page, prompt=">", schema={"type": "object", "properties": {"a": {}}})
    token(page, 6).click()
    expect(page.locator(".dp-machine")).to_contain_text(re.compile("In the document at /a/0.*takes a stack"))
    expect(page.locator(".dp-call-stack li")).to_have_text(["root", "any value", "any value"])


def test_thinking_shows_its_rounds_and_then_the_answer(serve, visit):
    page = visit(serve(saying(["hm"])))
    unfold(page, "Prompt options")
    page.get_by_label("Think first").check()
    run(page, prompt=">", pattern="7")
    assert output(page) == "hm\nFinal answer: 7"
    assert page.locator(".dp-round").evaluate_all("rows => rows.map(row => row.dataset.label)") == [
        "Thinking",
        "Answer",
    ]
    field(page, "max-thinking").fill("-1")
    page.locator("#run").click()
    expect(error(page)).to_contain_text("must be a whole number")


def test_several_results_share_one_notebook_page(visit, tmp_path):
    model = saying(["a", "b"])
    regex = pg.Regex("[ab]{2}")
    results = [
        regex,
        pg.generate(model, ">", regex),
        pg.generate(model, ">", regex),
        pg.choices(model, ">", ["a", "b"]),
        pg.explain("ax", regex),
    ]
    (tmp_path / "notebook.html").write_text(
        "<meta charset=utf-8>" + "".join(result._repr_html_() for result in results), "utf-8"
    )
    page = visit((tmp_path / "notebook.html").as_uri())
    token(page, 0).first.click()
    assert page.locator(".dp-token[aria-selected]").all_text_contents() == ["a", "b"]
    expect(page.locator(".dp-machine-svg")).to_have_count(4)
    expect(page.locator(".dp-plain-bars span")).to_have_count(6)
    expect(page.locator(".dp-bars .dp-still img")).to_be_visible()
