HIGHEST = 999  # più alto
