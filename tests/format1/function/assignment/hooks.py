from wording import UNCHANGED


def explain_image(expected, got, inputs):
    return UNCHANGED
