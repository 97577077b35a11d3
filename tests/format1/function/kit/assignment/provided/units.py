def scale(number, factor):
    return number * factor
