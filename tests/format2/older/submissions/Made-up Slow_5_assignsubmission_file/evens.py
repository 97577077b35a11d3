# A made-up submission.
def keep_evens(numbers):
    for _ in range(10**9):
        pass
