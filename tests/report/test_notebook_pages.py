"""A notebook on the pages. test_pages.py tries the same in a real browser."""

import json
import re

import pytest
from made_up import case, crashed, student
from made_up_notebooks import PNG, code, markdown, notebook, shown, stream
from msgspec.structs import replace
from support import make_assignment

from grader.loading import load as loading
from grader.model.results import ExerciseResult
from grader.report import html, notebook_cells, publish
from grader.review.work_hash import work_hash
from grader.run.config import GradingConfig
from grader.sandbox import Isolation
from grader.store import results_folder as store


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = make_assignment(tmp_path_factory.mktemp("assignment"))
    return GradingConfig(loading.load(folder), Isolation.detect())


def result_of(text, *cases):
    exercise = ExerciseResult("", "hw.ipynb", "a\nb\nc\n", notebook=text, cells=((2, 1), (4, 3)))
    return student("ada", *(cases or [case()]), exercises=(exercise,))


def blocks(cell):
    return notebook_cells.read(notebook(cell)).cells[0].blocks


def test_a_failure_links_to_its_cell_and_a_hidden_one_only_for_the_ta(config):
    text = notebook(markdown("# Title"), code("a\nb"), markdown("More"), code("c"))
    public = crashed("NameError", "b", "open", line=2, failed_cells=(2,))
    hidden = crashed("KeyError", "c", "secret", line=3, hidden=True, failed_cells=(2, 4))
    result = result_of(text, public, hidden)
    for render, lines in (
        (html.student_page, ["cell-2-line-2", "cell-4-line-1"]),
        (html.feedback_page, ["cell-2-line-2"]),
    ):
        page = render(config.assignment, result, {}.get).decode()
        assert re.findall('<mark id="(.*?)"', page) == lines
        assert re.findall('href="#(cell-.-line-.)"', page) == lines
        assert re.findall('"cell failed" id="(.*?)"', page) == [line[:6] for line in lines]


def test_a_changed_output_is_shown_but_is_no_changed_work(config, tmp_path):
    results = [result_of(notebook(code("a", stream(word)))) for word in ("earlier", "later")]
    assert work_hash(results[0]) == work_hash(results[1])
    for result in results:
        with store.open_folder(tmp_path, publish.NAMES) as folder:
            publish.publish(folder, config, [result])
    assert ">later</pre>" in (tmp_path / "feedback/ada.html").read_text("utf-8")
    assert (tmp_path / "students/ada.ipynb").read_text() == results[1].exercises[0].notebook
    assert "later" not in (tmp_path / "results.json").read_text()

    with store.open_folder(tmp_path, publish.NAMES) as folder:
        publish.publish(folder, config, [replace(results[1], id="ben")])
    assert not (tmp_path / "students/ada.ipynb").exists()


def test_text_is_shown_as_a_terminal_leaves_it():
    error = {"output_type": "error", "traceback": ["\x1b[0;31mKeyError\x1b[0m", "'a'"]}
    found = blocks(code("", stream("10%\r"), stream("100%\r\ndone\n"), error))
    assert [(each.text, each.is_error) for each in found] == [
        ("100%\ndone", False),
        ("KeyError\n'a'", True),
    ]


def test_markdown_keeps_its_tex_tables_and_images():
    source = f"$a*b*c$ ![](attachment:a%20b.png) ![](data:image/png;base64,{PNG})\n\n|x|\n|-|\n|1|"
    (block,) = blocks(markdown(source, attachments={"a b.png": {"image/png": PNG}}))
    assert "<code>$a*b*c$</code>" in block.html
    assert "<td>1</td>" in block.html
    assert (block.html.count(PNG), block.is_cut) == (2, False)


def test_an_output_that_needs_a_script_falls_back_to_its_plain_text():
    (block,) = blocks(code("", shown({"text/html": "<script>1</script>", "text/plain": "Plot"})))
    assert (block.html, block.text, block.is_cut) == (None, "Plot", True)


@pytest.mark.parametrize("bad", [None, 7, "x", [7], {"a": 7}, [[]], "\ud800", float("nan")])
def test_damage_outside_the_code_stops_no_page(config, bad):
    outputs = [bad, stream(bad), shown(bad), {"output_type": "error", "traceback": bad}]
    outputs += [shown({kind: bad}) for kind in ("text/html", "image/png", "image/svg+xml")]
    cells = [code("", *outputs), code("") | {"outputs": bad}, markdown(bad)]
    cells += [markdown("![](attachment:a)", attachments=each) for each in (bad, {"a": bad})]
    result = result_of(notebook(*cells, markdown("*The end*")))
    assert b"<em>The end</em>" in html.student_page(config.assignment, result, {}.get)


@pytest.mark.parametrize(
    "cell",
    [
        code("", stream("line\n" * 200_000)),
        code("", *[shown({"text/plain": "x" * 100})] * 5000),
        code("", shown({"text/html": "<table>" + "<tr><td>1</td></tr>" * 50_000})),
        code("", shown({"image/png": "A" * (9 << 20)})),
        markdown("![](attachment:a)" * 50, attachments={"a": {"image/png": "A" * (9 << 20)}}),
        markdown("<p>" + "".join(f"<b x={n}>" for n in range(900)) + "<p>x" * 900),
    ],
)
def test_a_huge_cell_is_capped_and_displaces_no_answer(config, cell):
    page = html.student_page(config.assignment, result_of(notebook(cell, markdown("*Mine*"))), {})
    assert len(page) < 100_000
    assert b"<em>Mine</em>" in page
    assert b"Something is left out" in page


def test_markdown_that_would_expand_enormously_is_shown_as_it_was_typed():
    source = f"[a]: {'x' * 1000}\n\n{'[a] ' * 1000}"
    assert blocks(markdown(source))[0].html == f"<pre>{source}</pre>"


def test_a_notebook_of_format_3_is_shown_too():
    outputs = [
        {"output_type": "stream", "stream": "stdout", "text": ["hello"]},
        {"output_type": "pyout", "png": PNG, "text": "<Figure>"},
        {"output_type": "pyerr", "traceback": ["KeyError"]},
    ]
    cells = [
        {"cell_type": "heading", "level": 1, "source": "Title"},
        {"cell_type": "code", "input": ["f()"], "outputs": outputs},
    ]
    heading, cell = notebook_cells.read(json.dumps({"worksheets": [{"cells": cells}]})).cells
    assert (heading.blocks[0].html.strip(), cell.lines) == ("<h1>Title</h1>", ("f()",))
    assert [each.text or each.image[:14] for each in cell.blocks] == [
        "hello",
        "data:image/png",
        "KeyError",
    ]


def test_highlighting_keeps_every_line_in_its_place():
    source = '\n\nx = """<b>\n&"""  # ok\n%ls $?\n\nif x: pass'
    (cell,) = notebook_cells.read(json.dumps({"cells": [code(source)]})).cells
    assert [re.sub("<.*?>", "", line) for line in cell.lines] == [
        line.replace("&", "&amp;").replace('"', "&quot;").replace("<b>", "&lt;b&gt;")
        for line in source.split("\n")
    ]
    assert cell.lines[-1].startswith('<i class="keyword">if</i>')
