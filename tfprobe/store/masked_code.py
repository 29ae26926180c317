"""Python source with only the literals and comments that are known to be harmless. Every line keeps its number."""

import re
from collections.abc import Container, Mapping
from functools import cache

from tfprobe.agent.facts.settings import ALLOWED_VARIABLES
from tfprobe.store.masking import HIDDEN, SECRET_NAME, without_keys
from tfprobe.store.vocabulary import TERMS, WORDS, is_harmless, is_known_name, is_plain_number, is_setting

# Groups are atomic, and never possessive: before Python 3.11.5, `(...)*+` can match too far.
# From Python 3.12 on, an f-string's field can hold the f-string's own quote.
_FIELD = r"""\{(?>(?:[^{}'"]|'[^'\n]*'|"[^"\n]*"|\{[^{}]*\}){0,300})\}"""
_NUMBER = re.compile(r"0[xXbBoO]\w+|(?:\d[\d_]*\.?|\.\d)[\d_]*(?:[eE][-+]?\d+)?")
# Those of a list, or of a table's rows.
_NUMBERS = re.compile(rf"(?:{_NUMBER.pattern})(?>(?:(?:\s*,|[\s,]*[)\]]+,\s*[(\[]+)[\s+-]*(?:{_NUMBER.pattern}))*)")
# Unlike tokenize, this reads any version's syntax, a notebook's, and a line that was cut short.
_TOKEN = re.compile(
    r"(?P<comment>#[^\n]*)|^(?P<magic>[ \t]*(?:!|%%?))(?=[A-Za-z./$])(?![^\n]*(?:\'{3}|\x22{3}))[^\n]*"
    r"""|(?P<prefix>(?i:(?P<f>[ft]r?|r[ft])|[rbu]|rb|br)?)(?P<quote>'''|\"\"\"|(?P<short>['"]))"""
    rf"(?P<text>(?>(?:\\.?|(?(f)(?:\{{\{{|{_FIELD})|(?!))|(?!(?P=quote))(?(short)[^\n]|.))*))(?P<end>(?P=quote)?)"
    rf"|(?P<number>{_NUMBER.pattern})"
    r"|(?P<name>\w+)(?P<use>\(|[ \t]*(?:[=!]?=|in\b|: (?:int|float) =))?|[()\[\]{},\n]",
    re.DOTALL | re.MULTILINE,
)
_FORMATS = re.compile(r"\\[nrt]|%[\d.]{0,4}[sdfgr]|\{\d?(?::[\d.,<>]{0,5}[dfeg%]?)?\}")
_PLAIN_FIELD = re.compile(r"\{[A-Za-z_][\w.\[\]() +\-*/,]*=?(?:![rsa])?(?::[\d.,<>]{0,5}[dfeg%]?)?\}")
_ABOUT_SECRETS = re.compile(
    rf"(?:{SECRET_NAME}(?:(?![a-z_])|_(?:id|value|str|\d))|(?:secret|password|passwd|api_?key)\w*|log_?in\b"
    r"|authenticate|\w*Auth\(|\bconnect\()",
    re.IGNORECASE,
)
_SECRETS_OWN_NAME = re.compile(SECRET_NAME, re.IGNORECASE)
_NAMES_A_VARIABLE = re.compile(r"(?:environ(?:\[|\.\w+\()|(?:get|put)env\()$")
_NO_SECRET = re.compile(r"(?<=\s)pass$|\b(?:in|out)put_signature\b|\bfor key\b|(?<=[\[{])key(?=[\]}])", re.MULTILINE)
# A tensor's name as often as a secret's.
_AMBIGUOUS = re.compile(
    r"(?<![\w-])(?:(?:cls|pad|[be]os|mask|start|end|next|input|query|p?rng)_)?(?:key|token|sig|signature)(?:_id)?\b"
)
_SLIGHT_NUMBER, _FULL_SCALE = re.compile(r"\d(\.0?)?|0?\.\d"), re.compile(r"127\.5|65535|0x[fF]+")
_ONE_DIGIT = re.compile(r"[0.]*\d[0.]*([eE].*)?")
# A longer list is data, and so is one with more numbers that are not round.
_MAX_NUMBERS, _MAX_ODD_NUMBERS = 8, 2


def masked_code(code: str, held: Container[str] = (), statements: Mapping[int, str] | None = None) -> str:
    """`held` are names that the run holds anyway.

    `statements` has the lines that are wanted, each with the statement around it. Others keep less, which is quicker.
    """
    return _TOKEN.sub(_Reader(code, held, statements).masked, code)


class _Reader:
    def __init__(self, code: str, held: Container[str], statements: Mapping[int, str] | None) -> None:
        self._code, self._held, self._statements = code, held, statements
        self._line, self._counted_to = 1, 0
        self._secrets_at = cache(lambda line: _secrets_in(statements[line] if statements else code))
        # The numbers that stand together here, and where they end.
        self._numbers, self._numbers_end = list[str](), 0
        # What a value here is given to or compared with, and the same for each bracket that is open.
        self._receiver, self._brackets = "", list[str]()

    def masked(self, token: re.Match[str]) -> str:
        if token["magic"]:
            return token["magic"] + HIDDEN
        if token["comment"]:
            return token[0] if self._is_harmless(token, token[0].lstrip("#"), TERMS) else f"# {HIDDEN}"
        if token["number"]:
            return token[0] if self._is_harmless_number(token) else HIDDEN
        if not token["quote"]:
            self._follow(token)
        elif not self._is_harmless_string(token):
            lines = [HIDDEN] * (token["text"].count("\n") + 1)
            return token["prefix"] + token["quote"] + "\n".join(lines) + token["end"]
        return token[0]

    def _follow(self, token: re.Match[str]) -> None:
        if token["use"]:
            self._receiver = token["name"]
        if token[0][-1] in "([{":
            self._brackets.append(self._receiver)
        elif token[0] in ")]},\n":
            if token[0] in ")]}" and self._brackets:
                self._brackets.pop()
            if token[0] != "\n" or not self._brackets:
                self._receiver = self._brackets[-1] if self._brackets else ""

    def _is_harmless_string(self, token: re.Match[str]) -> bool:
        text, before = token["text"], self._code[max(token.start() - 80, 0) : token.start()]
        after = self._code[token.end() : token.end() + 1]
        if "\n" in text or not token["end"]:
            return False
        is_held = text in self._held and not _ABOUT_SECRETS.search(self._receiver)
        if not text or text in ALLOWED_VARIABLES or is_held or _is_name(text, before):
            return True
        is_key = after == ":" and before.rstrip()[-1:] in "{,"
        if is_key or (after == "]" and re.search(r"[\w\])]\[$", before)):
            self._receiver = text
            return is_harmless(text) or bool(_SECRETS_OWN_NAME.fullmatch(text))
        text = _FORMATS.sub(" ", _PLAIN_FIELD.sub(" ", text) if token["f"] and not re.search(r"\d{4}", text) else text)
        return self._is_harmless(token, text, WORDS if is_known_name(self._receiver) else TERMS)

    def _is_harmless_number(self, token: re.Match[str]) -> bool:
        """Those of one list are kept or hidden together."""
        if token.start() >= self._numbers_end and (together := _NUMBERS.match(self._code, token.start())):
            self._numbers, self._numbers_end = _NUMBER.findall(together[0].replace("_", "")), together.end()
        numbers = self._numbers
        if len(numbers) > _MAX_NUMBERS or not self._is_wanted(token):
            return False
        if is_setting(self._receiver):
            return len(numbers) == 1 or all(number.isdecimal() or is_plain_number(number) for number in numbers)
        if self._is_about_secrets(token, surely=not _ABOUT_SECRETS.search(self._receiver)):
            return len(numbers) == 1 and bool(_SLIGHT_NUMBER.fullmatch(token[0]))
        if not all(is_plain_number(number) or _FULL_SCALE.fullmatch(number) for number in numbers):
            return False
        return len({number for number in numbers if not _is_round(number)}) <= _MAX_ODD_NUMBERS

    def _is_harmless(self, token: re.Match[str], text: str, words: frozenset[str]) -> bool:
        if not self._is_wanted(token):
            return False
        is_for_a_setting = bool(token["quote"]) and is_setting(self._receiver)
        return is_harmless(text, words) and not self._is_about_secrets(token, surely=is_for_a_setting)

    def _is_about_secrets(self, token: re.Match[str], *, surely: bool) -> bool:
        is_possible, is_sure = self._secrets_at(self._line_of(token))
        return is_sure if surely else is_possible

    def _is_wanted(self, token: re.Match[str]) -> bool:
        return self._statements is None or self._line_of(token) in self._statements

    def _line_of(self, token: re.Match[str]) -> int:
        self._line += self._code.count("\n", self._counted_to, token.start())
        self._counted_to = token.start()
        return self._line


def _secrets_in(statement: str) -> tuple[bool, bool]:
    """Whether it may speak of one, and whether it surely does."""
    statement = _NO_SECRET.sub("", statement)
    return bool(_ABOUT_SECRETS.search(statement)), bool(_ABOUT_SECRETS.search(_AMBIGUOUS.sub("", statement)))


def _is_round(number: str) -> bool:
    return bool(_ONE_DIGIT.fullmatch(number)) or (number.isdecimal() and int(number) % 16 == 0)


def _is_name(text: str, before: str) -> bool:
    """That of an option, or of an environment variable."""
    form = r"[A-Z][A-Z\d_]*" if _NAMES_A_VARIABLE.search(before) else r"-[a-zA-Z]|--[a-z][a-z_-]*"
    return bool(re.fullmatch(form, text)) and without_keys(text) == text
