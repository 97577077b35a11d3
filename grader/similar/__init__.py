"""Finds submissions that are alike, for `grader similar`. Nothing here runs a student's code.

statements.py    source text -> statements, without comments, layout or the students' own names
functions.py     statements -> functions, with the code that has no effect marked as unused
scoring.py       functions -> fingerprints -> a score for each pair that is alike
comparison.py    a class -> ranked pairs and groups, for each exercise
passages.py      a pair -> the lines to show side by side
output.py        similar.json and similar.html

structure.py     a class -> the order and the groups for marking, for `grader review`
"""
