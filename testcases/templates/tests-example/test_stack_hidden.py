from stack import Stack


def test_stacks_are_kept_apart():
    one, other = Stack(), Stack()
    one.push(1)
    assert (len(one), len(other)) == (1, 0)
