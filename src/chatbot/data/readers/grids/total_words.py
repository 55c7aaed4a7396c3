"""The words that label a total. They are only evidence: arithmetic decides what is one."""

import re

_WORDS = """
total totals totale totali totales totais totaux totaal totalt sum sums summe summen summa suma soma somme somma
subtotal subtotals subtotale subtotaal subtotalt sous-total delsumma delsum zwischensumme teilergebnis ergebnis gesamt
gesamtsumme gesamtergebnis gesamtbetrag insgesamt zusammen eindtotaal ensemble overall razem ogółem łącznie celkem
součet spolu összesen végösszeg yhteensä kokku kopā viso ukupno skupaj gjithsej samtals alt toplam cəmi jumla jumlah
kabuuan tổng cộng итого всего итог усього всього разом общо вкупно укупно барлығы σύνολο σύνολα ընդամենը სულ
المجموع الإجمالي مجموع إجمالي جمع کل कुल योग মোট மொத்தம் మొత్తం
"""
_UNSPACED = '合计|合計|总计|總計|総計|小计|小計|总和|總和|합계|총계|소계|รวม|סה"כ|סה״כ'
_WORD = rf"(?:(?<!\w)(?:{'|'.join(_WORDS.split())})(?!\w)|{_UNSPACED})"
_QUALIFIER = r"(?:grand|sub|general|général|geral|generale|complessivo|genel|ara|iš|i|общий)"
_PHRASE = rf"(?:{_QUALIFIER}[ -])?{_WORD}(?: (?:{_WORD}|{_QUALIFIER}(?!\w)))?"
# These two are compiled only when a text may match, since that takes a while.
_ALONE = rf"(?i)\W*{_PHRASE}\W*"
_AT_AN_END = rf"(?i)^\W*{_PHRASE}(?: (?:for|of|für|de|pour|voor)(?= ))?\W*|[\s,:(-]*{_PHRASE}\W*$"
_WORD_SET, _LETTERS = frozenset(_WORDS.split()), re.compile("[a-z]+")
_LONGEST_LABEL = 80
STATISTIC = re.compile(
    r"(?i)\W*(?:(?P<mean>average|avg|mean|durchschnitt|mittelwert|moyenne|promedio|média|gemiddelde|среднее|平均)"
    r"|(?P<median>median)|(?P<min>min|minimum)|(?P<max>max|maximum)|(?P<count>count|anzahl|n)"
    r"|(?P<spread>st(?:andard|d)?\.? ?dev(?:iation)?|std|sd|variance|range))\W*"
)


def is_only_total(text: str) -> bool:
    """Whether the text says "total", and nothing else."""
    return says_total(text) and bool(re.fullmatch(_ALONE, text))


def says_total(text: str) -> bool:
    """Whether the text begins or ends with such a word, as "North total" and "Total Recall" do."""
    may_have_one = not text.isascii() or not _WORD_SET.isdisjoint(_LETTERS.findall(text.lower()))  # It is far quicker.
    return len(text) < _LONGEST_LABEL and may_have_one and bool(re.search(_AT_AN_END, text))


def is_label_of_total(text: str) -> bool:
    """Whether the text is such a word with at most one other."""
    return says_total(text) and len(without_total(text).split()) <= 1


def without_total(text: str) -> str:
    return re.sub(_AT_AN_END, "", text).strip()
