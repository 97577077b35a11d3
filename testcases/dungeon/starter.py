import random

import images


def roll_dice():
    return random.randint(1, 4)


def ex1(fname_in, fname_out, row, col, punti):
    """Explore the dungeon in each direction, and paint the best exploration.

    Read the map with images.load(fname_in), and write it with images.save(img, fname_out).
    Return a list of four tuples: north, south, east, west.
    """
    random.seed("Dungeons and Dragons")
    # Your code goes here.


if __name__ == "__main__":
    print(ex1("assignment/maps/example-corridor.png", "out.png", 50, 140, 20))
