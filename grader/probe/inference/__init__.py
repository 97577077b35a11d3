"""Infers inputs for `grader hunt` from an exercise's cases, when the teacher wrote no strategy.

Whatever all the cases have in common may be a precondition of the exercise, so every new input
keeps it. Missing a bug is better than reporting correct work. There are three steps:

1. `domain` splits each case into slots: the values that can vary.
2. `shapes` learns the invariants of each slot. New inputs are mutated cases that keep them.
3. `false_positives` drops a failure if the reference's behaviour suggests an invalid input.

`file_cuts` shrinks the files of a failing input where their slots can't.
"""
