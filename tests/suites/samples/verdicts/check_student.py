import answer
import pytest


def test_values():
    assert answer.double(3) == 6


def test_crash():
    answer.divide(1)


def test_no_return():
    assert answer.forget() == 1


def test_missing():
    answer.doubel(1)


def test_no_docstring():
    assert answer.Undocumented.__doc__.strip()


def test_too_much_input():
    answer.ask()


def test_optional_part():
    if not hasattr(answer, "bonus"):
        pytest.skip("there is no bonus")


def test_subtest(subtests):
    for number in 2, 3:
        with subtests.test(number=number):
            assert answer.double(number) == 2 * number


def test_equals_plain_data():
    assert [answer.Anything()] == [6]


def test_equals_its_own_kind():
    assert answer.Anything() == answer.Anything()


def test_is_close():
    assert abs(answer.Anything() - 6) < 0.1


def test_a_students_skip_is_not_real():
    answer.skip()


def test_a_dead_process_is_no_exception():
    with pytest.raises(BaseException):
        answer.die()


def test_a_timeout_is_no_exception():
    with pytest.raises(BaseException):
        answer.spin()


def test_tests_are_out_of_reach():
    answer.read_the_tests()
