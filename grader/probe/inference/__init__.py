"""Infers inputs for `grader hunt` from an exercise's cases, where the teacher wrote no strategy.

The rule throughout is that whatever all the cases have in common may be a promise of the
statement, so every new input has it too. Missing a bug is better than accusing right work.

| Module    | Job                                                                        |
| --------- | -------------------------------------------------------------------------- |
| `forms`   | splits a [[case]] table into the values that can vary, and all the rest    |
| `typed`   | does the same for text that is typed in, or read from a file               |
| `learn`   | chooses a shape for the values that stand in one place                     |
| `shapes`  | the shapes of numbers and containers: what each admits, and how it varies  |
| `strings` | the shape of free text                                                     |
| `traits`  | what values can have in common, such as being sorted                       |
| `domain`  | puts these together, to make new cases and simpler ones                    |
| `doubts`  | the reasons to drop a disagreement that shows only once it has been run    |
"""
