# A made-up submission.
def summarise(*args):
    return eval('1')
