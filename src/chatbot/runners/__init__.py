"""Where attempts at tasks are carried out."""
