# A made-up submission.
def summarise(*args):
    return 1 / 0
