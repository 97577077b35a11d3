"""The reference solution."""


def count_words(filename: str) -> dict[str, int]:
    with open(filename, encoding="utf-8") as file:
        words = file.read().lower().split()
    return {word: words.count(word) for word in words}
