# A made-up submission.
def count_words(filename):
    counts = {}
    for line in open(filename):
        for word in line.split():
            counts[word] = counts.get(word, 0) + 1
    return counts
