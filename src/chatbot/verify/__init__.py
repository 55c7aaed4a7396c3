"""Pure functions over results: whether two agree, and whether an answer says what they and its sources hold."""
