# A made-up submission.
import oracle

oracle.answer(37)
