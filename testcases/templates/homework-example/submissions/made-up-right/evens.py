# A made-up submission.
def keep_evens(numbers: list[int]) -> None:
    numbers[:] = [number for number in numbers if number % 2 == 0]
