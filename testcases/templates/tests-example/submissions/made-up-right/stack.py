# A made-up submission.
class Stack:
    def __init__(self):
        self.pile = []

    def push(self, item):
        self.pile.append(item)

    def pop(self):
        return self.pile.pop()

    def __len__(self):
        return len(self.pile)
