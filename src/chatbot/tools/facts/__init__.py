"""Tools that find one fact, with the words of its source. A small model plans its research with them."""
