"""A user who answers as told."""

from chatbot.models.user import choose_by_number


class Person:
    """`asked` gathers what was put to them."""

    def __init__(self, agrees=True, lines=()):
        self.asked = []
        self._agrees = agrees if callable(agrees) else lambda about: agrees
        self._lines = iter(lines)

    def confirm(self, about):
        self.asked.append(about)
        return self._agrees(about)

    approve_plan = confirm

    def approve_script(self, task_id, code):
        return self.confirm(code)

    def approve_replacing(self, path, changes):
        return self.confirm(changes)

    def choose(self, question, options):
        return choose_by_number(question, options, self.reply)

    def reply(self, printed, prompt):
        self.asked.append(printed + prompt)
        return next(self._lines, None)
