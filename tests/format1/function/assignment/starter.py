def summarise(picture, negative, notes, options, report):
    pass
