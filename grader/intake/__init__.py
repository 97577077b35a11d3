"""Turns files, folders and LMS downloads into submissions. Nothing is unpacked onto the disk.

Start at `reading.py`, which takes four steps:

1. `entries` and `archives` list the files.
2. `layout` and `students` group them by student.
3. `candidates` selects each exercise's main file, by what `wanted` says of its name.
4. `choosing` adds that file's `modules` and `data_files`, and builds the `Submission`.

For a git clone, `repositories` finds the commit and its time, from `git` and `pushes`.
"""
