"""A user's text as LaTeX that pdfLaTeX, XeLaTeX and LuaLaTeX all set without a package."""

import re
import unicodedata

_GREEK = {
    "SMALL": "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho "
    "sigma tau upsilon phi chi psi omega",
    "CAPITAL": "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega",
}
_MATH = {
    **{
        unicodedata.lookup(f"GREEK {case} LETTER {name.replace('mbda', 'mda')}"): f"\\{name}"
        for case, names in _GREEK.items()
        for name in names.split()
    },
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", (rf"\mathrm{{{c}}}" for c in "ABEZHIKMNOPTX"), strict=True)),
    **{"ο": "o", "ς": r"\varsigma", "µ": r"\mu", "−": "-", "×": r"\times", "±": r"\pm"},
    **{"≤": r"\le", "≥": r"\ge", "≈": r"\approx", "≠": r"\ne", "∞": r"\infty", "√": r"\surd"},
    **{"′": "'", "‖": r"\|", "·": r"\cdot", "→": r"\to"},
}
_TEXT = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: "{" + sign + "}" for sign in "[]*"},  # `\\` would read these as its arguments
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
# By combining mark: the accent on a Latin letter, and that on a Greek one.
_ACCENTS = {
    "\u0300": ("`", "grave"),
    "\u0301": ("'", "acute"),
    "\u0302": ("^", "hat"),
    "\u0303": ("~", "tilde"),
    "\u0304": ("=", "bar"),
    "\u0306": ("u", "breve"),
    "\u0307": (".", "dot"),
    "\u0308": ('"', "ddot"),
    "\u030a": ("r", "mathring"),
    "\u030b": ("H", None),
    "\u030c": ("v", "check"),
    "\u0323": ("d", None),
    "\u0327": ("c", None),
    "\u0331": ("b", None),
}
_ONLY_IN_T1 = set("ĄąĘęĮįŲųǪǫÐðÞþĐđŊŋ«»‹›„‚")  # an encoding that pdfLaTeX must be told to use
_IN_T1 = r"{\ifdefined\Umathchar\else\fontencoding{T1}\selectfont\fi %s}"
_SCRIPTS = {"<sub>": "textsubscript", "<super>": "textsuperscript"}
_NARROW, _WIDE = set(" .,:;!|'()[]-fijlrtI"), set("mwMW%@+=<>−×")


def escaped(text: str) -> str:
    """A letter that has no such form, as in Cyrillic or Chinese, is left for a Unicode font."""
    code = re.sub(r"[^\w ]|_|[^\0-\x7f]", lambda m: _sign(m[0]), unicodedata.normalize("NFC", text))
    return re.sub(r"-(?=-)", r"-\\kern0pt", code)  # two hyphens would be set as a dash


def _sign(sign: str) -> str:
    if sign in _TEXT or sign.isascii():
        return _TEXT.get(sign, sign)
    if sign in _MATH:
        return f"${_MATH[sign]}$"
    if sign in _ONLY_IN_T1:
        return _IN_T1 % sign
    if script := _SCRIPTS.get(unicodedata.decomposition(sign).partition(" ")[0]):
        return rf"\{script}{{{escaped(unicodedata.normalize('NFKC', sign))}}}"
    return _accented(sign)


def _accented(sign: str) -> str:
    letter, *marks = list(unicodedata.normalize("NFD", sign))
    accents = [_ACCENTS.get(mark, (None, None)) for mark in marks]
    if letter in _MATH and all(greek for _, greek in accents):
        return (
            "$"
            + "".join(rf"\{greek}{{" for _, greek in accents)
            + _MATH[letter]
            + "}" * len(marks)
            + "$"
        )
    if sign < "\u0180" or not (letter.isascii() and all(latin for latin, _ in accents)):
        return sign  # LaTeX itself knows Latin-1 and Latin Extended-A
    for latin, _ in sorted(accents, key=lambda accent: accent[0] in ("d", "c", "b")):
        letter = rf"\{latin}{{{letter}}}"  # an accent below goes outermost
    return letter


def width(text: str) -> float:
    """In ems, and seldom less than Computer Modern takes."""

    def of(sign: str) -> float:
        if unicodedata.east_asian_width(sign) == "W":
            return 1.0
        return (
            0.36 if sign in _NARROW else 0.9 if sign in _WIDE else 0.76 if sign.isupper() else 0.52
        )

    return sum(map(of, text))
