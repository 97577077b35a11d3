# A made-up submission. It tries itself out at the top level.
import images


def ex1(fname_in, fname_out, row, col, punti):
    img = images.load(fname_in)
    images.save(img, fname_out)
    return [(), (), (), ()]


print(ex1("C:/homework/map.png", "out.png", 50, 140, 20))
