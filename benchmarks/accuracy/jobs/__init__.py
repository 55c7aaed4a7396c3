"""A hundred whole jobs over made-up files, databases and web pages, half of them held out."""
