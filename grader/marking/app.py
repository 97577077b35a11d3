"""The routes of the marking server.

Every path starts with /TOKEN/, and mirrors the static report, so the pages' relative links work
in both. The token is not a cookie, because a browser sends those to every port of 127.0.0.1.

    GET  index.html, roster.js      the class page, and the class list as it was when that page was
                                    last loaded, so that marking doesn't reorder a walk through it
    GET  students/PAGE              one student's marking page
    GET  students/NOTEBOOK          their notebook, as a download
    GET  feedback/PAGE              what the student gets
    GET  pictures/NAME
    GET  next?item=NAME&after=PAGE  redirects to the next student in the marker's share who has no
                                    mark for the item, in the order of structure, or to
                                    index.html?done=NAME. With no item, any item counts. The
                                    student's address gets `item` and `sort=structure`
    POST change                     one JSON message of `changes.py`. Replies with a `Saved`, or
                                    with {"error": words} and a status of 400 or more
    POST export                     a form with `format` (moodle, canvas, ..., junit), the file
                                    `sheet`, and optionally `grade_column`, `comment_column`,
                                    `scale` (yes or no) and `overwrite`. Replies with
                                    {"files": [names], "messages": [lines], "complete": bool}
    GET  exports/NAME               one of those files, as a download

While names are hidden, the templates are given results whose `id` is an alias, with no name in
them. A page always names a student by the `id` that it was given.
"""
