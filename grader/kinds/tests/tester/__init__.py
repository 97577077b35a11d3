"""The tester: the process in which pytest runs a teacher's tests, on the grader's side.

It holds the answers, so it never runs a student's code. Importing the student's module here gives
a proxy (`importing`), whose uses go through a `link` to the confined process. The worker that
started the tester passes the messages along, and `server` is where the tester begins.
"""
