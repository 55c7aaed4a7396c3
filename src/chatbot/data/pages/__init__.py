"""Finds the tables among the words and lines of a printed page, whether it comes from a PDF or from OCR."""
