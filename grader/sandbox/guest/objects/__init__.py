"""Lets a teacher's test and a student's code, in two processes, use each other's objects.

Both processes run these modules. Plain data is copied (`values`, or `columns` if there is much of
it), lists and dictionaries are kept alike on both sides (`containers`), and anything else stays
where it is and is stood in for by a proxy (`mirrors`). `peer` is one end of the conversation, and
`student` is the student's end. The test's end, which trusts nothing that it hears, is in
`grader.kinds.tests.tester`.
"""
