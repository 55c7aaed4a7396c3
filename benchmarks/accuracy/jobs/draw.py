"""Seeded random values for the made-up files."""

import itertools
import random

import pandas as pd

_FIRST = "Ada Bruno Carys Dario Edda Farid Greta Hugo Imke Jonas Keira Luca Mirela Nuno Oona Piet Rhea Sami Tove Yusuf"
_LAST = "Aldric Brenholt Corvane Dellow Eskerin Farrant Golvin Hartwig Isbell Jarnow Kestrell Lomond Marwick Norrell"


class Draw(random.Random):
    def amount(self, low, high, digits=2):
        return round(self.uniform(low, high), digits)

    def pick(self, *options):
        """One of the options. The earlier ones come up more often."""
        return self.choices(options, [1 / (place + 2) for place in range(len(options))])[0]

    def chance(self, share):
        return self.random() < share

    def days(self, count, first, last):
        return sorted(self.choices(list(pd.date_range(first, last)), k=count))

    def moments(self, count, first, last):
        """Dates with times between 06:00 and 21:00, in order."""
        return sorted(day + pd.Timedelta(minutes=self.randrange(360, 1260)) for day in self.days(count, first, last))

    def people(self, count):
        return self.names(count, _FIRST, _LAST)

    def names(self, count, starts, ends, gap=" "):
        """Different names, each made of one word of `starts` and one of `ends`."""
        return self.sample([gap.join(pair) for pair in itertools.product(starts.split(), ends.split())], count)
