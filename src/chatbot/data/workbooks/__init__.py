"""Works on xlsx files as their XML, so that whatever is not changed stays as it was."""


def is_workbook(name: str) -> bool:
    """Whether a file of this name is one that can be edited and compared."""
    return name.lower().endswith((".xlsx", ".xlsm"))
