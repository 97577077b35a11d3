# A made-up submission. It is written in Python 2.
import images


def ex1(fname_in, fname_out, row, col, punti):
    img = images.load(fname_in)
    print "size", len(img)
    images.save(img, fname_out)
    return [(), (), (), ()]
