"""Works on xlsx files as their XML, so that whatever is not changed stays as it was."""
