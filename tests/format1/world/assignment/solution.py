from oracle import answer, is_below

low, high = 0, 1000
while high - low > 1:
    middle = (low + high) // 2
    low, high = (low, middle) if is_below(middle) else (middle, high)
answer(low)
