"""Works out what each column holds, from all its cells, and so how they are to be read."""
