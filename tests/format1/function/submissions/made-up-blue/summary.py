# A made-up submission.
import json

import images
from units import scale


def summarise(picture, negative, notes, options, report):
    rows = images.load(picture)
    images.save([[(255 - r, 255 - g, b) for r, g, b in row] for row in rows], negative)
    words = " ".join(open(note, encoding="utf-8").read() for note in notes).split()
    with open(report[0], "w", encoding="utf-8") as file:
        file.write("\n".join(sorted(words)) + "\n")
    with open(report[1], "w", encoding="utf-8") as file:
        json.dump({"words": len(words), "per row": len(words) / len(rows)}, file)
    size = scale(len(rows), options["factor"])
    return size, set(words), options["città"]["name"].encode(), {1: [None, True, 2j, frozenset([3])]}
