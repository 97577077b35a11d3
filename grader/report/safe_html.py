"""Turns a student's Markdown, HTML and code into HTML that is safe to put in a page.

The result has no script, style, class or id of the student's, no link, and no URL but an embedded
image. The TA's page runs scripts of its own, so its content security policy is no substitute.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from html import escape

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markupsafe import Markup
from pygments.lexers.python import PythonLexer
from pygments.token import Token

_TAGS = {
    *("p", "div", "span", "br", "hr", "blockquote", "pre", "center", "details", "summary", "img"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "dl", "dt", "dd"),
    *("b", "strong", "i", "em", "u", "s", "del", "ins", "sub", "sup", "small", "code", "kbd"),
    *("table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td"),
}
_ATTRIBUTES = {
    "*": set(),
    "img": {"src", "alt", "width"},
    "ol": {"start"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan"},
}
_REMOVED_WITH_CONTENT = {"script", "style", "title", "iframe", "noscript", "svg", "template"}
# An HTML parser reopens each unclosed one of these in every later block.
_FORMATTING_TAG = re.compile(r"<(?:[abisu]|big|code|em|font|nobr|small|strike|strong|tt)\b", re.I)
_MATH = re.compile(r"\$\$[^$]+\$\$|\$[^$\n]+\$")
_TOKEN_CLASSES = {
    Token.Keyword: "keyword",
    Token.Operator.Word: "keyword",
    Token.Literal: "literal",
    Token.Comment: "comment",
}
_MAX_HIGHLIGHTED = 10_000  # characters. The lexer can take quadratic time.
_MAX_EXPANDED = 200_000  # characters of HTML from one piece of Markdown
_CACHED_CELLS = 512  # A class's notebooks have most of their cells in common.


def sanitize(html: str, image_url: Callable[[str], str | None]) -> Markup:
    """Keep only the allowlist's tags. `image_url` maps each `src` to a data URL, or to None."""

    def filter_attribute(_tag: str, name: str, value: str) -> str | None:
        return image_url(value) if name == "src" else value

    cleaned = nh3.clean(
        html,
        tags=_TAGS,
        clean_content_tags=_REMOVED_WITH_CONTENT,
        attributes=_ATTRIBUTES,
        attribute_filter=filter_attribute,
        url_schemes={"attachment", "data", "file", "http", "https"},  # These reach the filter.
    )
    return Markup(cleaned)


def parsing_cost(html: str) -> int:
    """An upper estimate of the elements that parsing makes, which can be quadratic in its size."""
    return html.count("<") * (1 + len(_FORMATTING_TAG.findall(html)))


@lru_cache(_CACHED_CELLS)
def unsanitized_markdown(markdown: str) -> str:
    """Markdown as HTML. It may hold raw HTML, so it must go through `sanitize`."""
    parser = _markdown_parser()
    tokens = parser.parse(markdown)
    # Each use of a reference repeats its URL and title, so a short text could expand enormously.
    inline = (child for token in tokens for child in token.children or ())
    if sum(len(str(value)) for child in inline for value in child.attrs.values()) <= _MAX_EXPANDED:
        html: str = parser.renderer.render(tokens, parser.options, {})
        if len(html) <= _MAX_EXPANDED:
            return html
    return f"<pre>{escape(markdown)}</pre>"


@cache
def _markdown_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.inline.ruler.before("escape", "math", _math_as_code)
    return parser


def _math_as_code(state: StateInline, silent: bool) -> bool:
    """Show TeX as it was typed. Markdown would take its `*`, `_` and backslashes for markup."""
    math = _MATH.match(state.src, state.pos, state.posMax)
    if not math:
        return False
    if not silent:
        state.push("code_inline", "code", 0).content = math[0]
    state.pos = math.end()
    return True


def highlight(code: str) -> tuple[Markup, ...]:
    """Python code as HTML, one item for each line."""
    if len(code) > _MAX_HIGHLIGHTED:
        return tuple(Markup(escape(line)) for line in code.split("\n"))
    return _highlight(code)


@lru_cache(_CACHED_CELLS)
def _highlight(code: str) -> tuple[Markup, ...]:
    pieces = []
    for _position, token, content in PythonLexer().get_tokens_unprocessed(code):
        name = next((name for kind, name in _TOKEN_CLASSES.items() if token in kind), "")
        parts = escape(content).split("\n")  # A string may span lines, and an element must not.
        pieces.append("\n".join(f'<i class="{name}">{p}</i>' if name else p for p in parts))
    return tuple(map(Markup, "".join(pieces).split("\n")))
