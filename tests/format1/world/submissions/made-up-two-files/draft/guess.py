# A made-up submission.
import oracle
