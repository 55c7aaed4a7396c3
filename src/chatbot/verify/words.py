"""The few words that change what a figure or a name says, in English, German, Spanish and French.

They are looked for in answers and in the names of results. In a question, they can only keep it from being split. In
other languages an answer is held to the stricter reading: a figure must have its own sign, and no sentence counts as
advice by its wording.
"""

import re


def _any_of(words: str) -> re.Pattern[str]:
    """A star stands for any ending, and an underscore for a space."""
    choices = (word.replace("*", r"\w*").replace("_", " ") for word in words.split())
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(choices)})(?![^\W_])", re.IGNORECASE)


def ends_with(text: str, pattern: re.Pattern[str]) -> bool:
    return any(found.end() == len(text) for found in pattern.finditer(text))


_FALLS = """
loss* lost lose* losing deficit* shortfall* drop* fell fall_of fall_by falls fallen falling
declin* decreas* reduc* shr[aui]nk* slip* dip dip[sp]* down
verlust* verlor* rückg* defizit* sank* sink* gesunken fiel* gefallen abnahme
pérdida* perdi* déficit* caída* cay* bajó bajaron descen* disminu* perte* perdu baiss* recul* chut* diminu*
"""
FALLS = _any_of(_FALLS)
"""They say that an amount went down, or is a loss."""
NEGATIVE = _any_of(
    _FALLS
    + """
negativ* négati* minus less fewer lower* below under* behind short* miss* off owe* overdr* debit* outflow* spen[dt]*
paid withdr* cheaper smaller earlier early faster slower colder cooler worse cut*
red gave weniger unter niedriger geringer fehl* ausgaben menos debajo bajo inferior* moins sous
dessous inférieur*
"""
)
"""Beside one of these, a figure with no sign may state a negative number."""
RISES = _any_of(
    "profit* gain* rose rise* risen grew grow* increas* up surplus gewinn* stieg* anstieg "
    "ganancia* subi* aument* hausse"
)
SIGNED = _any_of("change* growth delta profit* net balance gain* gewinn* änderung* saldo cambio* beneficio* variation*")
"""They name an amount whose sign says which way it went."""
DIFFERS = _any_of("differen* différen* diferencia* abweichung* desviación écart vs versus")
LEVEL = _any_of("to from at of_its auf von a à de desde hasta")
"""Between a word such as "fell" and a figure, they make the figure a level and not the fall."""

GREATEST = _any_of(
    "best highest largest biggest greatest most(?!_recent) top leads led maximum höchste* größte* "
    "meiste* führt mayor plus_élevé*"
)
LEAST = _any_of(
    "worst lowest smallest (?<!at_)least fewest minimum niedrigste* kleinste* wenigste* geringste* menor plus_faible*"
)
ORDINAL = _any_of(
    "second third fourth next behind after near close two three four five among zweit* dritt* "
    "segund* tercer* deuxième not"
)
BEATS = _any_of("ahead_of leads beats? (?:higher|more|larger|greater)_than mehr_als höher_als más_que")
TRAILS = _any_of("behind trails (?:lower|less|smaller|fewer)_than weniger_als niedriger_als menos_que")
YES, NO = _any_of("yes ja sí oui"), _any_of("no nein non")
DENIES = _any_of(r"not no never none \w+n['’]t cannot nicht kein* nunca pas jamais")
CONVENTION = _any_of(
    "ci confidence interval level alpha \u03b1 significan* konfidenz* niveau signifikan* confianza nivel seuil"
)
OUT_OF = _any_of("of per in by von pro de por sur")
ABOVE = _any_of("over above more_than exceed* at_least über mehr_als más_de plus_de")
BELOW = _any_of("under below less_than fewer_than at_most unter weniger_als menos_de moins_de")
HEDGE = _any_of(
    "about around roughly approx* nearly almost some rund etwa knapp fast unos cerca_de casi environ près_de"
)

JOINS = _any_of(
    "and but while whereas followed versus vs against compared und aber während gefolgt y pero mientras et mais"
)
"""They begin a new clause."""
COMPARES = _any_of(
    "more than by ahead gap differ* total together combined sum all altogether overall share of times account* margin "
    "spread range lead higher larger extra between mehr als um zwischen insgesamt zusammen anteil unterschied abstand "
    "más que entre diferencia suman del plus écart soit"
)
"""Beside one of these, or a word for a rise or a fall, a figure may be worked out from others."""
SEQUENCE = _any_of("followed then next first rank* order ahead gefolgt dann danach seguid* luego suivi* puis")
CONTRAST = _any_of("but while whereas however lowest smallest least worst aber während pero mientras mais tandis")
CAUSE = _any_of(
    "because due_to owing_to thanks_to driven_by caused_by as_a_result_of attributable_to explained_by "
    "weil wegen aufgrund dank porque debido_a gracias_a a_causa_de parce_qu* à_cause_d* grâce_à en_raison_d*"
)
ADVICE = _any_of(
    "should consider recommend* suggest* advi[cs]* worth_\\w+ing try aim i_would next_steps might typically usually "
    "generally commonly rule_of_thumb "
    "sollte* empfehl* empfiehl* üblich* deberí* recomiend* conviene suele* devr* recommand* conseill*"
)

QUANTITY = _any_of("many much number amount total viel* anzahl cuánt* combien")
POINTS_BACK = _any_of("it its that those they them their sie davon dort dessen deren ese esa eso esos su sus cela ceux")
"""A part of a question that has only the first kind, or any of the second, is not split off."""

JUDGES = _any_of(
    "fall good bad strong* weak* poor* better worse gut* schlecht* stark* schwach* buen* mal* bon* faible*"
)
OF_ANY_REPORT = _any_of(
    "report summary overview findings results details key figures table chart analysis review total* monthly weekly "
    "quarterly annual breakdown bericht zusammenfassung übersicht ergebnisse informe resumen resultados rapport résumé "
    "résultats"
)
"""In a heading, they say nothing of the data."""

_COUNTS = "zero one two three four five six seven eight nine ten eleven twelve"
COUNTS = dict(enumerate(_COUNTS.split()))
SCALES = {
    **dict.fromkeys(("k", "thousand", "thousands", "tsd", "tausend", "mil", "mille"), 3),
    **dict.fromkeys(("m", "mn", "million", "millions", "mio", "millionen", "millón", "millones"), 6),
    **dict.fromkeys(("b", "bn", "billion", "billions", "mrd", "milliarde", "milliarden", "milliard", "milliards"), 9),
    "trillion": 12,
}
"""The power of ten that a word after a figure stands for."""

_SYNONYMS = {
    "avg": "average mean durchschnitt promedio moyenne",
    "max": "maximum highest largest biggest best top",
    "min": "minimum lowest smallest worst bottom",
    "pct": "percent percentage",
    "std": "sd stdev stddev deviation",
    "corr": "correlation",
    "median": "med middle",
    "diff": "difference gap",
    "qty": "quantity",
}
SHORT_FORMS = {word: short for short, words in _SYNONYMS.items() for word in words.split()}
_KINDS = {
    "count": "n num no number count cnt rows anzahl",
    "sum": "total sum",
    "share": "pct percent percentage share rate ratio fraction frac proportion anteil quote",
}
KINDS = {word: kind for kind, words in _KINDS.items() for word in words.split()}
"""What kind of number a word in a result's name makes it."""
FILLERS = {"total", "sum", "value", "amount", "count", "number", "num", "n", "per", "overall", "result"}
"""A result's name may have them though a sentence about it does not."""
