"""Makes reports: a model writes the text, and code fills it in, lays it out, and renews it in a rerun."""
