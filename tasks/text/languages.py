"""Which language a question is in, and our own few words in it."""

import re
from typing import NamedTuple


class Language(NamedTuple):
    code: str
    # Its script, or short words that most of its questions have and English ones do not.
    marks: str
    yes: str
    no: str
    abstention: str


def _words(words: str) -> str:
    return rf"\b(?:{'|'.join(words.split())})\b"


ENGLISH = Language(
    "en",
    _words("the of is are were what who when where why how which does did do to and for has have"),
    *("Yes", "No", "The documents do not answer this question."),
)
_OTHERS = (
    Language(
        "de",
        _words(
            r"der die das den dem des eine?[nmr]? und ist sind "
            r"wer wie wo woher wohin womit wofür wann warum "
            r"welche[nmrs]? wurden? wird werden von für mit im auf nach gibt hat sie viele zu[mr]?"
        ),
        *("Ja", "Nein", "Die Dokumente beantworten diese Frage nicht."),
    ),
    Language(
        "es",
        "¿|"
        + _words(r"el la los las de del en una? es qué quién\w* cuál\w* cuánd?t?[oa]s? dónde cómo"),
        *("Sí", "No", "Los documentos no responden a esta pregunta."),
    ),
    Language(
        "fr",
        _words(
            r"le la les de des du une? est sont qui que?l\w* quand où comment pourquoi combien vous"
        ),
        *("Oui", "Non", "Les documents ne répondent pas à cette question."),
    ),
    Language(
        "it",
        _words(
            r"il la lo gli di dell[ao]? una? è sono chi che cosa qual[ei]? quando dove quant[aeio]"
        ),
        *("Sì", "No", "I documenti non rispondono a questa domanda."),
    ),
    Language(
        "pt",
        _words(r"o os de da dos uma? é são foi quem que qual quais quando onde quant[ao]s? em não"),
        *("Sim", "Não", "Os documentos não respondem a esta pergunta."),
    ),
    Language(
        "nl",
        _words(
            r"de het een van zijn wie wat waar waarom wanneer welke? "
            r"hoe hoeveel wordt werd heeft voor"
        ),
        *("Ja", "Nee", "De documenten beantwoorden deze vraag niet."),
    ),
    Language("ja", "[\u3040-\u30ff]", "はい", "いいえ", "文書にはこの質問への回答がありません。"),
    Language("zh", "[\u4e00-\u9fff]", "是", "否", "文档中没有这个问题的答案。"),
    Language("ru", "[а-я]+", "Да", "Нет", "В документах нет ответа на этот вопрос."),
    Language("und", "[\u0370-\u03ff\u0530-\u1cff\uac00-\ud7af]+", *ENGLISH[2:]),
)


_ASKS = re.compile(
    _words(r"wer wie wo wann warum welche\w? qui quand combien chi dove quem onde wat")
)


def language_of(question: str) -> Language:
    """English, unless another has more marks. A name, such as "Los Angeles", is no mark."""
    text = re.sub(r"(?<=\s)[A-Z]\w+", "", question).lower()
    counts = {each: len(re.findall(each.marks, text)) for each in (ENGLISH, *_OTHERS)}
    # "Las Vegas population" is English, and "Wer war Goethe?" is not.
    is_foreign = _ASKS.match(text) or (not text.isascii() and re.search("[à-ÿą-ž]", text))
    counts[ENGLISH] += not is_foreign
    if is_foreign and not any(counts.values()):
        return _OTHERS[-1]
    if re.search(_OTHERS[6].marks, text):
        # Japanese uses Chinese characters too.
        counts[_OTHERS[6]] += counts[_OTHERS[7]]
    return max(counts, key=counts.__getitem__)
