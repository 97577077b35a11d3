import unittest

from answer import double
from gradescope_utils.autograder_utils.decorators import partial_credit, visibility, weight

LARGE = 7001


class Points(unittest.TestCase):
    @weight(3)
    def test_weighted(self):
        self.assertEqual(double(2), 4)

    @partial_credit(4)
    def test_partial(self, set_score=None):
        set_score(sum(double(number) == 2 * number for number in range(4)))

    @visibility("after_published")
    def test_later(self):
        self.assertEqual(double(LARGE), 2 * LARGE)

    def test_secret_number(self):
        self.assertEqual(double(7002), 14004)

    @unittest.skip("not written yet")
    def test_skipped(self):
        pass


unittest.main()
