"""Makes a script's edits in the user's own file.

openpyxl drops what it does not know, and rewrites the rest. So what it saves is not handed on. It is compared with
what openpyxl saves when nothing is edited, and only the differences are made in the original: a three-way merge.
"""
