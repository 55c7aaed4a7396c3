"""Walks HTML, whether it is a file, a web page, a mail or what a Word file was turned into."""
