"""The web pages, in a real browser."""

import shutil
from decimal import Decimal

import pytest
from made_up import case, crashed, student, wrong
from made_up_notebooks import PNG, code, markdown, notebook, shown, stream
from msgspec.structs import replace
from PIL import Image
from support import make_assignment, png, write

from grader.common import language, zoom
from grader.common.text import slug
from grader.compare import picture
from grader.loading import load as loading
from grader.model.judgement import Verdict
from grader.model.results import Adjustment, ExerciseResult, Penalty
from grader.report import html, publish
from grader.run.config import GradingConfig
from grader.sandbox import Isolation
from grader.store import results_folder as store

HOSTILE = '</script><img src=x onerror="document.title=1">\\'
PHONE = {"width": 360, "height": 700}

BLANK = Image.new("RGBA", (1500, 200), (10, 20, 30, 255))
SPOTTED = BLANK.copy()
SPOTTED.putpixel((1234, 150), (200, 0, 0, 255))
PICTURES = {
    "difference.png": picture.side_by_side(BLANK, SPOTTED),
    "input.png": png(Image.new("RGB", (9, 9), "green")),
    "secret.png": png(Image.new("RGB", (9, 9), "blue")),
}
PAINTER = student(
    "painter",
    wrong(
        "open case",
        picture="difference.png",
        input_picture="input.png",
        input="f('in.png')",
        about="One spot.",
    ),
    crashed("OSError", "secret-word", "secret-1", hidden=True, line=2, input_picture="secret.png"),
    crashed("OSError", "secret-word", "secret-2", hidden=True, line=2, input="f('secret')"),
    source=f"def f(x):\n    raise OSError(x)\n# {'long ' * 200}",
    adjustments=(Adjustment("Nearly.", Decimal(1)),),
    penalty=Penalty(Decimal("0.1"), "One day late."),
)


def three_cases(make):
    return [
        make(name, hidden=name != "open case") for name in ("open case", "secret-1", "secret-2")
    ]


def without_png(name, **more):
    return crashed("NameError", HOSTILE, name, missing="png", line=1, output=HOSTILE, **more)


CLASS = [
    student("Émile Ødegård", *three_cases(case), doubts=("two files", "a late one")),
    student(HOSTILE, *three_cases(without_png)),
    student("nopng", *three_cases(without_png)),
    PAINTER,
    student(
        "unlucky", case("open case"), case("secret-1", hidden=True), wrong("secret-2", hidden=True)
    ),
]


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    cases = "".join(f'[[case]]\nname = "{each.name}"\nargs = [1]\n' for each in PAINTER.cases)
    folder = make_assignment(tmp_path_factory.mktemp("assignment"), cases=cases)
    return GradingConfig(loading.load(folder), Isolation.detect())


@pytest.fixture(scope="module")
def report(config, tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    with store.open_folder(out, publish.NAMES) as folder:
        folder.picture = PICTURES.__getitem__
        publish.publish(folder, config, CLASS)
    return out


def listed(page):
    return page.locator("#students tbody a").all_inner_texts()


def press_to_leave(page, key):
    with page.expect_event("load"):
        page.keyboard.press(key)


def feedback(config, result):
    return html.feedback_page(config.assignment, result, PICTURES.__getitem__).decode()


@pytest.mark.slow
def test_search_filter_and_order_last_through_a_walk_by_keyboard(page, report):
    page.goto((report / "index.html").as_uri())
    page.get_by_label("Filter").select_option("failing")
    for _ in range(2):
        page.get_by_role("button", name="Score").press("Enter")
    page.keyboard.press("/")
    page.keyboard.type("wrong")
    assert listed(page) == ["unlucky", "painter"]

    page.keyboard.press("Enter")
    press_to_leave(page, "Enter")
    press_to_leave(page, "n")
    assert page.inner_text("h1") == "painter"
    assert page.inner_text("#position") == "2 of 2 · Failed a case · search: wrong"
    assert page.is_hidden("#next")
    press_to_leave(page, "c")
    assert listed(page) == ["unlucky", "painter"]
    assert (page.input_value("#search"), page.input_value("#filter")) == ("wrong", "failing")
    assert page.inner_text(":focus") == "painter"
    page.keyboard.press("ArrowUp")
    assert page.inner_text(":focus") == "unlucky"


def test_a_students_words_stay_text(page, report):
    page.goto((report / "index.html").as_uri())
    page.locator("#students").get_by_role("link", name=HOSTILE).click()
    assert page.inner_text("h1") == HOSTILE
    assert page.locator("img").count() == 0


def test_the_tas_page_has_all_that_an_appeal_needs(page, report):
    page.goto((report / "students/painter.html").as_uri())
    assert page.inner_text("mark").strip() == "raise OSError(x)"
    shown = page.text_content("main")
    assert all(words in shown for words in ("f('secret')", "secret-word"))
    assert page.locator(".pair pre").all_inner_texts() == ["1", "7"]
    assert page.locator(".source span").last.inner_text().endswith("...")


def test_feedback_stands_alone_and_its_zoom_is_on_the_difference(page, report, tmp_path):
    page.set_viewport_size(PHONE)
    shutil.copy(report / "feedback/painter.html", tmp_path)
    page.goto((tmp_path / "painter.html").as_uri())
    assert "row 150, column 1234" in page.inner_text("legend")
    assert [each.bounding_box()["width"] > 250 for each in page.locator("svg").all()] == [True] * 3
    got = page.locator(".step-1 figure").nth(1)
    assert got.locator(".columns i").all_inner_texts() == [str(n) for n in range(1230, 1239)]
    got.locator(".pixels").screenshot(path=tmp_path / "zoom.png")
    shot = Image.open(tmp_path / "zoom.png").convert("RGB")
    assert shot.width > 200
    assert shot.getpixel((shot.width // 2, shot.height // 2)) == (200, 0, 0)
    page.get_by_label("Single pixels").press("ArrowRight")
    assert page.is_visible(".step-5")
    assert page.is_hidden(".step-1")


@pytest.mark.parametrize("name", ["index.html", "students/painter.html", "feedback/painter.html"])
@pytest.mark.slow
def test_a_page_is_accessible_and_fits_a_phone_in_light_and_dark(page, report, name):
    from axe_playwright_python.sync_playwright import Axe

    page.set_viewport_size(PHONE)
    page.goto((report / name).as_uri())
    page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert Axe().run(page).response["violations"] == []
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
    assert Axe().run(page, options={"runOnly": ["color-contrast"]}).response["violations"] == []


# Each would set the title, hide the page, or ask for a file that is not in the test's folder.
RUN = "document.title='ran'"
INJECTIONS = [
    f"<script>{RUN}</script>",
    f'<img src="missing.png" onerror="{RUN}"><img srcset="missing.png"><image src="missing.png">',
    f'<svg onload="{RUN}"><script>{RUN}</script></svg>',
    f'<a href="javascript:{RUN}">link</a> [link](javascript:{RUN}) ![](missing.png)',
    f'<iframe srcdoc="<script>parent.{RUN}</script>"></iframe><object data="missing.png"></object>',
    f'<details open ontoggle="{RUN}"><input autofocus onfocus="{RUN}">',
    f'<math><mtext><table><mglyph><style><!--</style><img title="--><img src=x onerror={RUN}>">',
    f'<noscript><p title="</noscript><img src=x onerror={RUN}>">',
    '<style>main { display: none }</style><link rel="stylesheet" href="missing.css">',
    '<meta http-equiv="refresh" content="0; url=missing.html"><base href="missing/">',
    '<p id="next" class="walk" style="position: fixed">x</p><img name="querySelector">',
    '<table background="missing.png"><tr><td><video poster="missing.png"></video>',
    "</div></div></pre></section></main><h1>outside</h1><plaintext>",
    '<img src="attachment:text"><img src="attachment:quote"><!--',
]
SVG = (
    f'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="top.{RUN}">'
    f'<script>top.{RUN}</script><image href="missing.png"/></svg>'
)


@pytest.mark.parametrize("place", ["students", "feedback"])
def test_nothing_in_a_notebook_runs_restyles_or_loads(page, config, tmp_path, place):
    attachments = {"text": "missing.png", "quote": {"image/png": f'" onerror="{RUN}'}}
    cells = []
    for words in INJECTIONS:
        kinds = "text/html", "text/markdown", "text/plain", "image/png", "application/javascript"
        outputs = [stream(words), *(shown({kind: words}) for kind in kinds)]
        cells += [markdown(words, attachments=attachments), code(words, *outputs)]
        cells.append({"cell_type": "raw", "source": words})
    table = shown({"text/html": "<table><tr><td>42</td></tr></table>"})
    cells.append(code("df", shown({"image/svg+xml": SVG}), shown({"image/png": PNG}), table))
    exercises = (ExerciseResult("", "hw.ipynb", "df\n", notebook=notebook(*cells)),)
    with store.open_folder(tmp_path, publish.NAMES) as folder:
        publish.publish(folder, config, [student("ada", *three_cases(case), exercises=exercises)])
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.set_viewport_size(PHONE)
    page.goto((tmp_path / place / "ada.html").as_uri())

    last = page.locator(f"#source > #cell-{len(cells)}")
    last.scroll_into_view_if_needed()
    for image in last.locator("img").all():
        assert image.evaluate("(image) => image.decode().then(() => image.naturalWidth)") == 9
    assert (last.locator("img").count(), last.locator("td").inner_text()) == (2, "42")
    assert page.title().startswith("ada")
    assert page.locator("#source > .cell").count() == len(cells)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert not [url for url in requested if "missing" in url]
    attributes = page.eval_on_selector_all(
        ".rendered *", "(all) => all.flatMap((each) => each.getAttributeNames())"
    )
    assert set(attributes) == {"src", "alt", "loading"}
    assert page.locator(".rendered [src]:not([src^='data:image/'])").count() == 0


def test_a_notebook_is_accessible_and_a_failure_leads_to_its_cell(page, config, tmp_path):
    from axe_playwright_python.sync_playwright import Axe

    outputs = stream("line\n" * 99), shown({"image/png": PNG}), shown({"text/html": "<b>ok</b>"})
    text = notebook(markdown("Some `text`"), *[code("x = 1", *outputs)] * 3, code("if 'a':  # b"))
    exercises = (ExerciseResult("", "hw.ipynb", "if", notebook=text, cells=((5, 1),)),)
    failure = crashed("SyntaxError", "", line=1, failed_cells=(5,))
    (tmp_path / "ada.html").write_text(
        feedback(config, student("ada", failure, exercises=exercises)), "utf-8"
    )
    page.goto((tmp_path / "ada.html").as_uri())
    page.get_by_role("link", name="Go to cell 5, line 1").click()
    assert page.inner_text(".failed :target") == "if 'a':  # b"
    assert page.locator("pre.output").first.bounding_box()["height"] < 500
    assert Axe().run(page).response["violations"] == []


def test_feedback_shows_nothing_of_hidden_cases_or_of_anyone_else(report):
    pages = {path.stem: path.read_text("utf-8") for path in (report / "feedback").iterdir()}
    assert len(pages) == len(CLASS)
    assert not any("secret" in text or "<script" in text for text in pages.values())
    assert [name for name, text in pages.items() if "painter" in text] == ["painter"]
    assert [name for name, text in pages.items() if "grader hunt" in text] == ["unlucky"]
    assert "<mark" not in pages["painter"]
    assert (
        dict(html.embedded(["secret.png"], PICTURES.get, 9999))["secret.png"]
        not in pages["painter"]
    )


def test_feedback_explains_a_public_case_and_the_score(config):
    page = feedback(config, PAINTER)
    for words in "One spot.", "f(&#39;in.png&#39;)", 'class="input"', "Nearly.", "One day late.":
        assert words in page
    assert "grader check --case &#34;open case&#34;" in page
    assert "0.9 / 3" in page


def test_outside_a_kit_the_rerun_command_names_the_assignment_and_the_file(config):
    page = html.feedback_page(
        config.assignment, student("s", wrong()), PICTURES.get, ["maze", "my try.py"]
    )
    assert "grader check maze &#34;my try.py&#34; --case one" in page.decode()


def test_cases_that_fail_alike_are_shown_once(config):
    cases = [crashed("KeyError", f"'{name}'", name, line=1) for name in ("a", "b", "c")]
    page = feedback(config, student("s", *cases, wrong("d"), wrong("e", "8")))
    assert page.count('href="#failure-') == 2
    assert "1 more case with a failure of this kind" in page
    assert "fail in the same way: b, c." in page


def test_a_table_is_shown_twice_with_its_wrong_line_marked(config):
    got = "apples 1\npears <7>\n"
    table = case("table", Verdict.WRONG, expected="apples 1\npears <2>\n", got=got, output=got)
    exercises = (ExerciseResult(hint="Use `<` here."),)
    page = feedback(config, student("s", table, exercises=exercises))
    assert page.count("apples 1") == 2
    assert "pears &lt;<strong>2</strong>&gt;" in page
    assert "pears &lt;<strong>7</strong>&gt;" in page
    assert "Use <code>&lt;</code> here." in page


def test_each_file_of_a_homework_has_its_own_marked_lines(config):
    exercises = (
        ExerciseResult("one", "a.py", "first\nsecond", {"tools.py": "third\nfourth"}),
        ExerciseResult("two", "b.py", "fifth\nsixth"),
    )
    cases = [
        case("one/x", Verdict.CRASHED, exercise="one", file="tools.py", line=2),
        case("two/x", Verdict.CRASHED, exercise="two", line=1),
    ]
    page = feedback(config, student("s", *cases, exercises=exercises))
    assert page.count("<mark") == 2
    for anchor, words in ("F1L2", "fourth"), ("F2L1", "fifth"):
        assert f'href="#{anchor}"' in page
        assert f'id="{anchor}" data-n="{anchor[-1]}">{words}</mark>' in page


def test_feedback_is_translated_and_the_tas_page_is_not(config, monkeypatch):
    monkeypatch.setattr(language._current, "gettext", lambda words: f"«{words}»")
    italian = replace(config, assignment=replace(config.assignment, language="it"))
    assert '<html lang="it">' in feedback(italian, PAINTER)
    assert "«What was run»" in feedback(italian, PAINTER)
    assert "«" not in html.student_page(italian.assignment, PAINTER, PICTURES.get).decode()


def test_file_names_keep_their_letters_and_never_collide():
    assert html.page_name("Émile Ødegård").startswith("émile-ødegård_")
    ids = ["é", "É", "e\u0301", "e", "../é", "李" * 300, "李" * 301, "\udcff", "con"]
    names = [html.page_name(each) for each in ids]
    assert len({name.casefold() for name in names}) == len(ids)
    assert all(len(name.encode()) < 255 and "/" not in name for name in names)


def test_feedback_that_the_first_release_named_is_still_found(tmp_path):
    write(tmp_path, {f"feedback/{slug('Émile')}.html": "old page"})
    html.copy_first_release_feedback(tmp_path, "Émile")
    assert (tmp_path / "feedback" / html.page_name("Émile")).read_text() == "old page"


def test_the_zoom_stays_inside_a_small_picture_and_names_a_missing_pixel():
    found = zoom.read(picture.side_by_side(BLANK.crop((0, 0, 3, 2)), BLANK.crop((0, 0, 2, 2))))
    assert (found.row, found.column, found.expected, found.got) == (0, 2, "(10, 20, 30)", "")
    assert [(view.rows, view.columns) for view in found.close_ups] == [((0, 1), (0, 1, 2))]
    assert zoom.read(picture.side_by_side(BLANK, BLANK)) is None


def test_every_text_of_a_passed_case_is_escaped(config):
    texts = dict.fromkeys(["about", "input", "message", "output"], f"`{HOSTILE}` {HOSTILE}")
    result = student("ada", case(HOSTILE, **texts))
    pages = [
        html.student_page(config.assignment, result, PICTURES.__getitem__),
        html.feedback_page(config.assignment, result, PICTURES.__getitem__, [HOSTILE]),
    ]
    assert [page.count(b"<img src=x") for page in pages] == [0, 0]
    assert [page.count(b"&lt;img src=x") for page in pages] == [9, 11]
