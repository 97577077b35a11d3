# A made-up submission.
def count(filename):
    return {}
