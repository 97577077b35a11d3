# A made-up submission.
from oracle import answer, is_below

low, high = 0, 1000
while high - low > 1:
    middle = (low + high) // 2
    if is_below(middle):
        high = middle
    else:
        low = middle
answer(high)
